#include "access/placing/report.h"

#include <assert.h>

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/placing/black_holes.h"
#include "access/placing/failed_starts.h"
#include "access/policy/on_evict.h"
#include "access/policy/watch.h"
#include "access/tally.h"
#include "access/users/notification.h"
#include "access/users/outbox.h"
#include "base/clock.h"
#include "base/log.h"
#include "protocol/memory_request.h"

enum {
    LONGEST_REASON = 2000,
    LASTING_MS = 500 /* a job that ends sooner is not worth an update of its machine's copy */
};

static void record_cpu(struct classad *ad, attr_id this_run, attr_id all_runs, int64_t microseconds)
{
    double seconds = (double)microseconds / 1e6, more = seconds - classad_get_real(ad, this_run, 0);
    if (more <= 0)
        return;
    classad_set_real(ad, this_run, seconds);
    job_ad_add_real(ad, all_runs, more);
}

/* Returns whether the rounded size changed. */
static bool record_size(struct classad *ad, attr_id rounded, attr_id raw, int64_t kilobytes)
{
    if (kilobytes <= 0)
        return false;
    int64_t before = classad_get_int(ad, rounded, 0);
    job_ad_set_size(ad, rounded, raw, kilobytes);
    return job_ad_round_size(kilobytes) != before;
}

static void record_metered(struct classad *ad, const struct classad *metered)
{
    attr_id attr = 0;
    for (size_t at = 0; metered && (attr = classad_next(metered, &at));) {
        const char *name = attr_name(attr),
                   *suffix = name + strlen(name) - MIN(strlen(name), strlen("Usage"));
        if (text_equal(suffix, "Usage"))
            classad_set_real(ad, attr, classad_get_real(metered, attr, 0));
    }
}

/* Usage alone is not saved: the next report brings it again. Returns whether memory use changed notably. */
static bool record_usage(struct access *access, struct classad *ad, const struct msg_job_report *report)
{
    record_metered(ad, report->metered);
    record_cpu(ad, ATTR("RemoteUserCpu"), ATTR("CumulativeRemoteUserCpu"), report->user_cpu_us);
    record_cpu(ad, ATTR("RemoteSysCpu"), ATTR("CumulativeRemoteSysCpu"), report->system_cpu_us);
    if (report->running_ms > 0)
        classad_set_real(ad, ATTR("CpusUsage"),
                         ((double)report->user_cpu_us + (double)report->system_cpu_us) / 1e3 /
                             (double)report->running_ms);
    record_size(ad, ATTR("DiskUsage"), ATTR("DiskUsage_RAW"), report->disk_kb);
    if (report->file_count > 0)
        classad_set_int(ad, ATTR("ScratchDirFileCount"), report->file_count);
    bool changed = record_size(ad, ATTR("ImageSize"), ATTR("ImageSize_RAW"), report->image_kb);
    changed |= record_size(ad, ATTR("ResidentSetSize"), ATTR("ResidentSetSize_RAW"), report->resident_kb);
    if (report->resident_kb > 0)
        classad_set_expr(ad, ATTR("MemoryUsage"), access->memory_usage);
    return changed;
}

static const char *machine_address(const struct attempt *attempt)
{
    return classad_get_string(attempt->claim->offer.slot, ATTR("MyAddress"), attempt->machine->name);
}

/* The stages, in order, and how each shows. */
static const struct stage_row {
    enum attempt_stage stage;
    enum transfer_event transfer;
    const char *date, *count, *other_date;
} stage_rows[] = {
    {STAGE_INPUT_STARTED, TRANSFER_INPUT_STARTED, "JobCurrentStartTransferInputDate",
     "NumInputTransferStarts", "TransferInStarted"},
    {STAGE_INPUT_FINISHED, TRANSFER_INPUT_FINISHED, "JobCurrentFinishTransferInputDate", NULL,
     "TransferInFinished"},
    {STAGE_EXECUTING, 0, "JobCurrentStartExecutingDate", "NumJobStarts", NULL},
    {STAGE_OUTPUT_STARTED, TRANSFER_OUTPUT_STARTED, "JobCurrentStartTransferOutputDate",
     "NumOutputTransferStarts", "TransferOutStarted"},
    {STAGE_OUTPUT_FINISHED, TRANSFER_OUTPUT_FINISHED, "JobCurrentFinishTransferOutputDate", NULL,
     "TransferOutFinished"},
};

static void record_stages(struct access *access, struct attempt *attempt, const struct msg_job_report *report,
                          uint64_t among)
{
    struct job *job = attempt->job;
    for (const struct stage_row *row = stage_rows; row < stage_rows + COUNT_OF(stage_rows); row++) {
        if (!(report->stages & among & ~attempt->stages & row->stage))
            continue;
        attempt->stages |= row->stage;
        attempt->has_news = true;
        bool executing = row->stage == STAGE_EXECUTING;
        if (executing) {
            job->cluster->has_started = true;
            failed_starts_forget(job->ad);
        }
        int64_t ago = executing ? MAX(report->running_ms, 0) / 1000 : 0;
        classad_set_int(job->ad, attr_of(row->date), clock_wall_seconds() - ago);
        if (row->other_date)
            classad_set_int(job->ad, attr_of(row->other_date), clock_wall_seconds());
        if (row->stage == STAGE_INPUT_FINISHED)
            tally_volumes(job->ad, false, report->input_volumes);
        if (row->stage == STAGE_OUTPUT_FINISHED)
            tally_volumes(job->ad, true, report->output_volumes);
        if (row->count)
            job_ad_increment(job->ad, attr_of(row->count));
        journal_save_job(access->journal, job);
        if (executing)
            notify(access, job, OCCASION_START);
        if (!attempt->abandoned)
            outbox_add(access->outbox, job,
                       (struct log_event){.type = executing ? EVENT_EXECUTE : EVENT_FILE_TRANSFER,
                                          .transfer = row->transfer,
                                          .host = machine_address(attempt),
                                          .slot = attempt->claim->offer.slot,
                                          .scratch_dir = *report->scratch_dir ? report->scratch_dir : NULL});
    }
}

/* As in HTCondor the first is number 0, and allowed_execute_duration counts from the last. */
static void record_checkpoints(struct access *access, struct attempt *attempt, int64_t checkpoints)
{
    struct classad *ad = attempt->job->ad;
    if (checkpoints <= attempt->checkpoints || checkpoints > INT32_MAX)
        return;
    int64_t last = MIN(classad_get_int(ad, ATTR("CheckpointNumber"), -1), INT32_MAX);
    classad_set_int(ad, ATTR("CheckpointNumber"), last + checkpoints - attempt->checkpoints);
    classad_set_int(ad, ATTR("JobLastCheckpointTime"), clock_wall_seconds());
    classad_set_int(ad, ATTR("JobCurrentStartExecutingDate"), clock_wall_seconds());
    attempt->checkpoints = checkpoints;
    journal_save_job(access->journal, attempt->job);
}

static void record_exit(struct classad *ad, const struct msg_job_report *report)
{
    classad_set_bool(ad, ATTR("ExitBySignal"), report->by_signal);
    classad_set_int(ad, report->by_signal ? ATTR("ExitSignal") : ATTR("ExitCode"), report->exit_value);
    classad_delete(ad, report->by_signal ? ATTR("ExitCode") : ATTR("ExitSignal"));
    classad_inherit(ad, ATTR("ExitReason"));
    if (!report->by_signal)
        return;
    classad_set_bool(ad, ATTR("JobCoreDumped"), report->core_dumped);
    AUTO_FREE char *reason =
        xasprintf("died on signal %d (%s)", (int)report->exit_value, strsignal((int)report->exit_value));
    classad_set_string(ad, ATTR("ExitReason"), reason);
}

static void complete(struct access *access, struct job *job, struct log_event event)
{
    job_set_status(access, job, JOB_COMPLETED);
    classad_set_int(job->ad, ATTR("CompletionDate"), clock_wall_seconds());
    double seconds = classad_get_real(job->ad, ATTR("LastRemoteWallClockTime"), 0);
    classad_set_int(job->ad, ATTR("CommittedTime"),
                    classad_get_int(job->ad, ATTR("LastRemoteWallClockTime"), 0));
    job_ad_add_real(job->ad, ATTR("CommittedSlotTime"),
                    seconds * classad_get_real(job->ad, ATTR("CpusProvisioned"), 1));
    int64_t suspended = classad_get_int(job->ad, ATTR("UncommittedSuspensionTime"), 0);
    if (suspended > 0) {
        job_ad_add_int(job->ad, ATTR("CommittedSuspensionTime"), suspended);
        classad_set_int(job->ad, ATTR("UncommittedSuspensionTime"), 0);
    }
    event.type = EVENT_TERMINATED;
    outbox_add(access->outbox, job, event);
    notify(access, job, OCCASION_END);
}

void report_without_running(struct access *access, struct job *job)
{
    bool by_signal =
        classad_has(job->ad, ATTR("NoopJobExitSignal")) && !classad_has(job->ad, ATTR("NoopJobExitCode"));
    attr_id value = by_signal ? ATTR("NoopJobExitSignal") : ATTR("NoopJobExitCode");
    record_exit(job->ad, &(struct msg_job_report){.by_signal = by_signal,
                                                  .exit_value = classad_get_int(job->ad, value, 0)});
    complete(access, job, (struct log_event){0});
}

static void after_exit(struct access *access, struct job *job, struct log_event event)
{
    job_ad_increment(job->ad, ATTR("NumJobCompletions"));
    struct verdict verdict = policy_on_exit(watch_policy(access->watch), job->ad);
    if (verdict.action == VERDICT_HOLD) {
        job_hold(access, job, (struct hold){verdict.reason, verdict.hold_code, verdict.hold_subcode});
    } else if (verdict.action == VERDICT_REQUEUE) {
        job_set_status(access, job, JOB_IDLE);
        classad_set_string(job->ad, ATTR("RequeueReason"), verdict.reason);
        event.exited = true;
        event.reason = verdict.reason;
        outbox_add(access->outbox, job, event);
    } else {
        complete(access, job, event);
    }
}

static void log_eviction(struct access *access, struct job *job, struct log_event event)
{
    tally_vacate(access, job->ad);
    event.reason = classad_get_string(job->ad, ATTR("VacateReason"), NULL);
    outbox_add(access->outbox, job, event);
}

static void after_jobs_fault(struct access *access, const struct attempt *ended,
                             const struct msg_job_report *report, struct log_event event)
{
    struct job *job = ended->job;
    struct hold why = {event.reason, report->hold_code, report->hold_subcode};
    attempt_note_vacate(job->ad, why);
    if (ended->stages & STAGE_EXECUTING)
        log_eviction(access, job, event);
    else
        outbox_add(access->outbox, job, (struct log_event){.type = EVENT_REMOTE_ERROR, .reason = why.reason});
    if (on_evict_apply(access, job->ad))
        job_set_status(access, job, JOB_IDLE);
    else if (!ended->machine->is_local && failed_starts_may_blame_machine(report))
        failed_starts_note(access, job, ended->machine->name, why);
    else
        job_hold(access, job, why);
}

static void record_activation(struct classad *ad, const struct msg_job_report *report)
{
    if (!(report->stages & STAGE_EXECUTING))
        return;
    int64_t whole = job_ad_seconds(ad, ATTR("LastRemoteWallClockTime"));
    int64_t setup = job_ad_seconds(ad, ATTR("JobCurrentStartExecutingDate")) -
                    job_ad_seconds(ad, ATTR("JobCurrentStartDate"));
    int64_t execution = MAX(report->running_ms, 0) / 1000;
    classad_set_int(ad, ATTR("ActivationDuration"), MAX(whole, execution));
    classad_set_int(ad, ATTR("ActivationSetupDuration"), MAX(setup, 0));
    classad_set_int(ad, ATTR("ActivationExecutionDuration"), execution);
    classad_set_int(ad, ATTR("ActivationTeardownDuration"), MAX(whole - MAX(setup, 0) - execution, 0));
}

static void conclude(struct access *access, struct attempt *attempt, const struct msg_job_report *report)
{
    struct job *job = attempt->job;
    const struct attempt ended = *attempt;
    AUTO_FREE char *reason = xstrndup(report->reason, LONGEST_REASON);
    struct log_event event = {.type = EVENT_EVICTED,
                              .reason = reason,
                              .input_bytes = report->input_bytes,
                              .output_bytes = report->output_bytes,
                              .running_seconds = report->running_ms / 1000};
    job_ad_add_real(job->ad, ATTR("BytesRecvd"), (double)report->input_bytes);
    job_ad_add_real(job->ad, ATTR("BytesSent"), (double)report->output_bytes);
    attempt_close(access, attempt);
    record_activation(job->ad, report);
    event.busy_seconds = job_ad_seconds(job->ad, ATTR("LastRemoteWallClockTime"));
    if (report->by_signal || (report->stages & STAGE_EXITED && !ended.abandoned))
        record_exit(job->ad, report);
    if (ended.abandoned)
        return;

    if (report->outcome == OUTCOME_EXITED) {
        after_exit(access, job, event);
    } else if (report->outcome == OUTCOME_HELD) {
        after_jobs_fault(access, &ended, report, event);
    } else if (report->outcome == OUTCOME_MACHINE_FAULT && ended.machine->is_local) {
        job_hold(access, job, (struct hold){reason, HOLD_FAILED_TO_CREATE_PROCESS, 0}); /* it has no other */
    } else if (report->outcome == OUTCOME_MACHINE_FAULT) {
        failed_starts_note(access, job, ended.machine->name, (struct hold){0});
        log_warning("%s failed job " JOB_ID_FORMAT ": %s", ended.machine->name, JOB_ID_ARGS(job_id_of(job)),
                    reason);
        event.type = EVENT_EXCEPTION;
        outbox_add(access->outbox, job, event);
    } else {
        memory_request_raise(job->ad, report->needed_memory_mb);
        job_set_status(access, job, JOB_IDLE);
        if (ended.stages & STAGE_EXECUTING) {
            if (!ended.stopping)
                attempt_note_vacate(job->ad, (struct hold){reason, report->hold_code, report->hold_subcode});
            log_eviction(access, job, event);
        }
    }
}

void report_apply(struct access *access, struct attempt *attempt, const struct msg_job_report *report)
{
    assert(attempt->claim);
    struct job *job = attempt->job;
    record_stages(access, attempt, report, STAGE_INPUT_STARTED | STAGE_INPUT_FINISHED | STAGE_EXECUTING);
    bool memory_changed = record_usage(access, job->ad, report);
    if (memory_changed && !attempt->abandoned && !(attempt->stages & STAGE_OUTPUT_STARTED))
        outbox_add(access->outbox, job, (struct log_event){.type = EVENT_IMAGE_SIZE});
    record_stages(access, attempt, report, STAGE_OUTPUT_STARTED | STAGE_OUTPUT_FINISHED);
    black_holes_hear(access->black_holes, attempt, report);
    tally_transferring(job->ad, attempt->stages);
    record_checkpoints(access, attempt, report->checkpoints);
    /* A machine that has just restarted has yet to hear of the job from its keeper. */
    if (report->running_ms || report->suspended || report->outcome != OUTCOME_NONE)
        attempt_set_suspended(access, attempt, report->suspended && report->outcome == OUTCOME_NONE);
    if (attempt->has_news && report->outcome == OUTCOME_NONE && report->running_ms >= LASTING_MS)
        attempt_share_ad(access, attempt);
    if (report->outcome != OUTCOME_NONE)
        conclude(access, attempt, report);
    job_settle(access, job);
}
