#include "execute/jobs/run.h"

#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "execute/jobs/agents.h"
#include "execute/jobs/containers.h"
#include "execute/jobs/job_account.h"
#include "execute/jobs/job_order.h"
#include "execute/jobs/keepers.h"
#include "execute/jobs/limits.h"
#include "execute/jobs/run_files.h"
#include "execute/jobs/run_record.h"
#include "execute/jobs/streams.h"
#include "execute/local.h"
#include "execute/machine/disk_guard.h"
#include "execute/machine/monitor.h"
#include "execute/machine/runtimes.h"
#include "execute/machine/statistics.h"
#include "execute/slots/policy.h"
#include "execute/slots/slot_job.h"
#include "execute/slots/slot_state.h"
#include "protocol/claim_traffic.h"
#include "service/alarm.h"
#include "transfer/layout.h"

enum {
    /* Stages that pass sooner than this are reported together. */
    REPORT_DELAY_MS = 10,
    /* Keepers are woken only when this share of a lease has gone, and so a job may lose that much of it. */
    RENEWAL_DIVISOR = 20,
    /* A size that grows by more than this share is reported at once. */
    LEAP_DIVISOR = 8,
};

struct run *run_new(struct claim *claim, struct job_id job, uint64_t attempt, struct classad *ad)
{
    struct run *run = NEW(struct run);
    *run = (struct run){.claim = claim,
                        .job = job,
                        .attempt = attempt,
                        .ad = classad_ref(ad),
                        .began_at = clock_steady_ms(),
                        .streamed_output = -1,
                        .streamed_error = -1};
    claim->run = run;
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    alarm_free(run->retry);
    alarm_free(run->delayed_report);
    alarm_free(run->next_stream);
    alarm_free(run->parting);
    buffer_release(&run->input_volumes);
    buffer_release(&run->output_volumes);
    classad_unref(run->ad);
    classad_unref(run->metered);
    buffer_release(&run->ticket);
    buffer_release(&run->manifest);
    free(run->ending.reason);
    free(run->account);
    free(run->sandbox);
    free(run);
}

struct value run_eval_attr(const struct run *run, attr_id attr)
{
    const struct slot *slot = run->claim->slot;
    return eval_attr(slot->execute->evaluator, attr, run->ad, slot->ad);
}

struct value run_eval_knob(const struct run *run, enum knob_id knob)
{
    const struct slot *slot = run->claim->slot;
    const struct expr *expr = config_expr(slot->execute->service->config, knob);
    return expr ? eval_expr(slot->execute->evaluator, expr, slot->ad, run->ad) : (struct value){0};
}

bool run_is_allowed_by(const struct run *run, enum knob_id knob)
{
    return !config_expr(run->claim->slot->execute->service->config, knob) ||
           value_to_bool(run_eval_knob(run, knob), false);
}

static void report_now(void *context)
{
    const struct run *run = context;
    claim_report(run->claim);
}

void run_reach_stage(struct run *run, enum attempt_stage stage)
{
    run->stages |= stage;
    if (!run->delayed_report)
        run->delayed_report = alarm_new(run->claim->slot->execute->service->loop, report_now, run);
    alarm_within(run->delayed_report, REPORT_DELAY_MS);
}

static void decide(struct run *run, enum attempt_outcome outcome, int64_t code, int64_t subcode,
                   const char *reason)
{
    free(run->ending.reason);
    run->ending = (struct ending){outcome, code, subcode, reason && *reason ? xstrdup(reason) : NULL};
}

void run_conclude(struct run *run)
{
    alarm_free(TAKE(run->next_stream));
    if (run->move) {
        run->after_streaming = run_conclude;
        agents_cancel(run);
        return;
    }
    if (run->ending.outcome == OUTCOME_MACHINE_FAULT) {
        log_warning("job " JOB_ID_FORMAT " failed in %s: %s", JOB_ID_ARGS(run->job), run->claim->slot->name,
                    run->ending.reason);
        monitor_look_now(run->claim->slot->execute->monitor);
        if (container_is_wanted(run))
            runtimes_probe(run->claim->slot->execute->runtimes);
    }
    run->phase = RUN_ENDED;
    alarm_free(TAKE(run->retry));
    alarm_free(TAKE(run->delayed_report));
    alarm_free(TAKE(run->parting));
    claim_run_ended(run->claim);
}

void run_end(struct run *run, enum attempt_outcome outcome, int64_t code, int64_t subcode, const char *reason)
{
    decide(run, outcome, code, subcode, reason);
    run_conclude(run);
}

void run_fail(struct run *run, enum attempt_outcome outcome, const char *reason)
{
    run_end(run, outcome, 0, 0, reason);
}

void run_start(struct claim *claim, const struct msg_run_job *order)
{
    struct execute *execute = claim->slot->execute;
    struct run *run = run_new(claim, order->job, order->attempt, order->ad);
    run->serial = ++execute->last_serial;
    streams_draw_cookie(run);
    run->lease_ms = MAX(MIN(order->lease_ms, INT64_MAX / 4), 0);
    run->lease_end = claim->link->confirmed_at + run->lease_ms;
    run->is_staged =
        (!execute_is_local(execute) || layout_is_spooled(run->ad)) &&
        layout_needs_transfer(run->ad, classad_get_string(claim->slot->ad, ATTR("FileSystemDomain"), ""));
    run->phase = run->is_staged ? RUN_PREPARING : RUN_EXECUTING;
    if (run->is_staged)
        buffer_add(&run->ticket, order->ticket.data, order->ticket.size);

    struct error err;
    if (!job_account_choose(run, &err) || !keeper_take(claim, run->account, &err) ||
        !run_record_write(run, !order->same_cluster, &err)) {
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
    } else if (!job_order_send(run, &err)) {
        bool is_machines = err.kind == ERROR_SYSTEM;
        run_end(run, is_machines ? OUTCOME_MACHINE_FAULT : OUTCOME_HELD,
                is_machines ? 0 : HOLD_FAILED_TO_CREATE_PROCESS, 0, err.text);
    } else {
        statistics_add(execute->statistics, STATISTIC_STARTS, 0);
        slot_job_publish(run);
        slot_settle(claim->slot);
    }
}

void run_resume(struct run *run)
{
    struct error err;
    run->phase = RUN_EXECUTING;
    run->ended_at = 0;
    if (run->ending.outcome != OUTCOME_NONE) {
        run_conclude(run);
    } else if (!job_order_send(run, &err)) {
        run_end(run, OUTCOME_HELD, HOLD_FAILED_TO_CREATE_PROCESS, 0, err.text);
    }
}

static bool has_taken_checkpoint(const struct run *run, const struct keeper_status *status)
{
    return !status->by_signal &&
           status->exit_value == classad_get_int(run->ad, ATTR("SuccessCheckpointExitCode"), -1);
}

/* Ends a job that was stopped. What it leaves is saved only if it went when it was asked to. */
static void part(struct run *run, const struct keeper_status *status)
{
    bool went_gently = run->stop == RUN_VACATING && !(status->by_signal && status->exit_value == SIGKILL);
    bool saves = went_gently && (layout_saves_on_eviction(run->ad) || has_taken_checkpoint(run, status));
    if (!run->is_staged || !run->pid || run->stop == RUN_KILLING || run->claim->is_released ||
        !run->claim->link->is_confirmed || !(saves || run_files_has_streams(run))) {
        run_conclude(run);
        return;
    }
    run_files_limit_parting(run);
    run_files_move(run, RUN_RETURNING, saves ? PURPOSE_SAVE : PURPOSE_STREAM);
}

/* A job that ended by itself before a request to stop reached it keeps its result. */
static void after_execution(struct run *run, const struct keeper_status *status)
{
    run->ended_at = status->ended_at;
    run->by_signal = status->by_signal;
    run->core_dumped = status->core_dumped;
    run->exit_value = status->exit_value;
    if (status->memory_end != MEMORY_SUFFICED && run->ending.outcome == OUTCOME_NONE)
        run->ending = limits_judge(run, status);
    if (status->outcome != OUTCOME_EXITED) {
        if (status->outcome != OUTCOME_EVICTED || run->ending.outcome == OUTCOME_NONE)
            decide(run, (enum attempt_outcome)status->outcome, status->hold_code, status->hold_subcode,
                   status->reason);
        part(run, status);
        return;
    }
    if (has_taken_checkpoint(run, status)) {
        if (run->ending.outcome != OUTCOME_NONE)
            part(run, status);
        else if (run->is_staged)
            run_files_move(run, RUN_RETURNING, PURPOSE_SAVE);
        else
            run_resume(run);
        return;
    }
    run->stages |= STAGE_EXITED;
    AUTO_FREE char *blame =
        disk_guard_blame(run->claim->slot->execute->disk_guard, run, status->disk_free_kb);
    if (blame) {
        run_end(run, OUTCOME_HELD, HOLD_OUT_OF_RESOURCES, HOLD_SUBCODE_DISK, blame);
    } else if (run->is_staged && !run->claim->is_released) {
        decide(run, OUTCOME_NONE, 0, 0, NULL);
        run_files_move(run, RUN_RETURNING, PURPOSE_RUN);
    } else {
        run_end(run, OUTCOME_EXITED, 0, 0, NULL);
    }
}

static void note_suspension(struct run *run, bool is_suspended)
{
    int64_t now = clock_steady_ms();
    if (is_suspended == (run->suspended_at != 0))
        return;
    run->suspended_ms += is_suspended || run->is_suspension_users ? 0 : now - run->suspended_at;
    run->is_suspension_users = is_suspended && run_is_suspended_by_user(run);
    run->suspended_at = is_suspended ? now : 0;
    slot_settle(run->claim->slot);
}

void run_suspend(struct run *run, bool suspends)
{
    if (run->phase == RUN_EXECUTING && run->stop == RUN_NOT_STOPPED)
        keeper_order(run->claim->keeper, &(struct order){.type = suspends ? ORDER_SUSPEND : ORDER_CONTINUE});
}

/* What a job had used before this daemon took it over is not the present load. */
static void note_usage(struct run *run, const struct keeper_status *status)
{
    const struct usage *now = &status->usage, *before = &run->usage;
    int64_t cpu_us = now->user_cpu_us + now->system_cpu_us - before->user_cpu_us - before->system_cpu_us;
    if (!status->is_greeting) {
        run->claim->load.new_cpu_us += cpu_us;
        run->claim->slot->execute->load.new_cpu_us += cpu_us;
    }
    run->usage = *now;
}

static bool has_leapt(int64_t before, int64_t now)
{
    return now - before > before / LEAP_DIVISOR;
}

/* Whether a job that is well under way has only used a little more. */
static bool is_routine(const struct run *run, const struct keeper_status *status)
{
    return run_running_ms(run) >= USAGE_PAUSE_MS && !status->is_greeting && status->pid == run->pid &&
           status->resumptions == run->checkpoints && status->suspended == (run->suspended_at != 0) &&
           !has_leapt(run->usage.resident_kb, status->usage.resident_kb) &&
           !has_leapt(run->usage.disk_kb, status->usage.disk_kb);
}

static void report_progress(struct run *run, bool can_wait)
{
    run->owes_report = true;
    if (can_wait)
        link_report_usage_soon(run->claim->link);
    else
        claim_report(run->claim);
}

void run_hear_keeper(struct run *run, const struct keeper_status *status)
{
    if (run->phase >= RUN_RETURNING)
        return;
    if (status->serial != run->serial) {
        if (status->is_greeting)
            run_fail(run, OUTCOME_EVICTED, "the job's keeper never got it");
        return;
    }
    if (!run->sandbox && *status->sandbox)
        run->sandbox = xstrdup(status->sandbox);
    run->lease_end = MAX(run->lease_end, status->lease_end);
    bool can_wait = is_routine(run, status);
    note_usage(run, status);
    bool was_suspended = run->suspended_at;
    note_suspension(run, status->suspended);
    limits_note_tracking(run->claim->slot->execute, status);
    run->pid = status->pid;
    run->checkpoints = status->resumptions;
    run->started_at = status->started_at;
    run->stages |= status->pid ? STAGE_EXECUTING : 0;

    if (status->phase == PHASE_ENDED) {
        after_execution(run, status);
    } else if (status->phase == PHASE_RUNNING) {
        run_files_begin_streaming(run);
        slot_job_publish_usage(run);
        report_progress(run, can_wait);
        if (status->suspended == was_suspended) /* or SUSPEND and CONTINUE could take turns at full speed */
            policy_review(run->claim);
    } else if (run->phase == RUN_PREPARING) {
        run_files_move(run, RUN_FETCHING, PURPOSE_RUN);
    }
}

void run_stop(struct run *run, const struct stop_request *request)
{
    bool is_saving = run->phase == RUN_RETURNING && run->purpose != PURPOSE_RUN;
    if (run->phase == RUN_RETURNING && !is_saving && !request->drops_output)
        return;
    if (run->ending.outcome == OUTCOME_NONE)
        decide(run, request->holds ? OUTCOME_HELD : OUTCOME_EVICTED, request->code, request->subcode,
               request->reason);
    bool is_gentle = request->mode != STOP_FAST && request->vacate_ms > 0;
    run->stop = MAX(run->stop, is_gentle ? RUN_VACATING : RUN_KILLING);
    slot_settle(run->claim->slot);
    run->vacate_ms = request->vacate_ms;
    if (is_saving && is_gentle && run->move) {
        run_files_limit_parting(run);
        return;
    }
    if (run->phase != RUN_EXECUTING) {
        run_conclude(run);
        return;
    }
    keeper_order(run->claim->keeper, &(struct order){.type = ORDER_STOP,
                                                     .stop = {job_soft_signal(run->ad, request->status),
                                                              is_gentle ? request->vacate_ms : 0}});
}

void run_check_lease(struct run *run)
{
    struct claim *claim = run->claim;
    if (run->phase == RUN_EXECUTING || claim->is_released || claim->link->is_confirmed ||
        clock_steady_ms() < run->lease_end)
        return;
    log_warning("gave up job " JOB_ID_FORMAT ": its lease ran out with no word from %s",
                JOB_ID_ARGS(run->job), claim->link->name);
    claim_release(claim);
}

void run_renew_lease(struct run *run, int64_t from)
{
    if (from + run->lease_ms - run->lease_end < run->lease_ms / RENEWAL_DIVISOR)
        return;
    run->lease_end = from + run->lease_ms;
    if (run->phase < RUN_RETURNING)
        keeper_order(run->claim->keeper, &(struct order){.type = ORDER_LEASE, .lease_end = run->lease_end});
}

int64_t run_running_ms(const struct run *run)
{
    return run->pid ? MAX((run->ended_at ?: clock_steady_ms()) - run->started_at, 0) : 0;
}

int64_t run_unsuspended_ms(const struct run *run)
{
    bool is_paused = run->suspended_at && !run->is_suspension_users;
    return (is_paused ? run->suspended_at : clock_steady_ms()) - run->began_at - run->suspended_ms;
}

struct msg_job_report run_report(const struct run *run)
{
    struct ending ending = run->phase == RUN_ENDED ? run->ending : (struct ending){0};
    return (struct msg_job_report){
        .claim = run->claim->id,
        .job = run->job,
        .attempt = run->attempt,
        .stages = run->stages,
        .outcome = ending.outcome,
        .running_ms = run_running_ms(run),
        .by_signal = run->by_signal,
        .exit_value = run->exit_value,
        .core_dumped = run->core_dumped,
        .hold_code = ending.code,
        .hold_subcode = ending.subcode,
        .reason = ending.reason,
        .scratch_dir = run->sandbox,
        .user_cpu_us = run->usage.user_cpu_us,
        .system_cpu_us = run->usage.system_cpu_us,
        .resident_kb = run->usage.resident_kb,
        .image_kb = run->usage.image_kb,
        .disk_kb = run->usage.disk_kb,
        .file_count = run->usage.file_count,
        .needed_memory_mb = run->needed_memory_mb,
        .input_bytes = run->input_bytes,
        .output_bytes = run->output_bytes + MAX(run->streamed_output, 0) + MAX(run->streamed_error, 0),
        .metered = run->metered,
        .input_volumes = buffer_bytes(&run->input_volumes),
        .output_volumes = buffer_bytes(&run->output_volumes),
        .checkpoints = run->checkpoints,
        .suspended = run->suspended_at,
    };
}
