#include "execute/run.h"

#include "base/clock.h"
#include "base/log.h"
#include "execute/agents.h"
#include "execute/disk_guard.h"
#include "execute/job_account.h"
#include "execute/job_order.h"
#include "execute/keepers.h"
#include "execute/limits.h"
#include "execute/local.h"
#include "execute/monitor.h"
#include "execute/policy.h"
#include "execute/run_record.h"
#include "execute/slot_job.h"
#include "execute/slot_state.h"
#include "execute/statistics.h"
#include "service/alarm.h"
#include "transfer/layout.h"

enum {
    /* Stages that pass sooner than this are reported together. */
    REPORT_DELAY_MS = 10,
    /* Keepers are woken only when this share of a lease has gone, and so a job may lose that much of it. */
    RENEWAL_DIVISOR = 20,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 3200,
    /* While the access point answers us and not the agent. Output is worth waiting longer for. */
    INPUT_TRIES = 4,
    OUTPUT_TRIES = 24
};

struct run *run_new(struct claim *claim, struct job_id job, uint64_t attempt, struct classad *ad)
{
    struct run *run = NEW(struct run);
    *run = (struct run){
        .claim = claim, .job = job, .attempt = attempt, .ad = classad_ref(ad), .began_at = clock_steady_ms()};
    claim->run = run;
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    alarm_free(run->retry);
    alarm_free(run->delayed_report);
    classad_unref(run->ad);
    classad_unref(run->metered);
    buffer_release(&run->ticket);
    buffer_release(&run->manifest);
    free(run->ending.reason);
    free(run->account);
    free(run->sandbox);
    free(run);
}

static void report_now(void *context)
{
    const struct run *run = context;
    claim_report(run->claim);
}

static void reach_stage(struct run *run, enum attempt_stage stage)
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

/* Once the ending is decided and no process is left. */
static void conclude(struct run *run)
{
    if (run->move) {
        agents_cancel(run);
        return;
    }
    if (run->ending.outcome == OUTCOME_MACHINE_FAULT) {
        log_warning("job " JOB_ID_FORMAT " failed in %s: %s", JOB_ID_ARGS(run->job), run->claim->slot->name,
                    run->ending.reason);
        monitor_look_now(run->claim->slot->execute->monitor);
    }
    run->phase = RUN_ENDED;
    alarm_free(TAKE(run->retry));
    alarm_free(TAKE(run->delayed_report));
    claim_run_ended(run->claim);
}

void run_fail(struct run *run, enum attempt_outcome outcome, const char *reason)
{
    decide(run, outcome, 0, 0, reason);
    conclude(run);
}

void run_start(struct claim *claim, const struct msg_run_job *order)
{
    struct execute *execute = claim->slot->execute;
    struct run *run = run_new(claim, order->job, order->attempt, order->ad);
    run->serial = ++execute->last_serial;
    run->lease_ms = MAX(MIN(order->lease_ms, INT64_MAX / 4), 0);
    run->lease_end = claim->link->confirmed_at + run->lease_ms;
    run->is_staged =
        !execute_is_local(execute) &&
        layout_needs_transfer(run->ad, classad_get_string(claim->slot->ad, ATTR("FileSystemDomain"), ""));
    run->phase = run->is_staged ? RUN_PREPARING : RUN_EXECUTING;
    if (run->is_staged)
        buffer_add(&run->ticket, order->ticket.data, order->ticket.size);

    struct error err;
    if (!job_account_choose(run, &err) || !keeper_take(claim, run->account, &err) ||
        !run_record_write(run, !order->same_cluster, &err)) {
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
    } else if (!job_order_send(run, &err)) {
        decide(run, OUTCOME_HELD, HOLD_FAILED_TO_CREATE_PROCESS, 0, err.text);
        conclude(run);
    } else {
        statistics_add(execute->statistics, STATISTIC_STARTS, 0);
        slot_job_publish(run);
        slot_settle(claim->slot);
    }
}

static void move_files(void *context)
{
    struct run *run = context;
    struct error err;
    if (!agents_move(run, &err))
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
}

static void begin_move(struct run *run, enum run_phase phase, enum attempt_stage stage)
{
    run->phase = phase;
    run->failed_moves = 0;
    reach_stage(run, stage);
    move_files(run);
}

static void retry_move(struct run *run, const char *reason)
{
    run->failed_moves += run->claim->link->is_confirmed;
    if (run->failed_moves >= (run->phase == RUN_FETCHING ? INPUT_TRIES : OUTPUT_TRIES)) {
        run_fail(run, OUTCOME_MACHINE_FAULT, reason);
        return;
    }
    if (!run->retry)
        run->retry = alarm_new(run->claim->slot->execute->service->loop, move_files, run);
    int64_t pause =
        run->claim->link->is_confirmed ? FIRST_RETRY_MS << MIN(run->failed_moves, 8) : 5 * FIRST_RETRY_MS;
    alarm_within(run->retry, MIN(pause, LONGEST_RETRY_MS));
}

static void after_input(struct run *run, const struct msg_files_moved *moved)
{
    struct error err;
    buffer_add(&run->manifest, moved->manifest.data, moved->manifest.size);
    run->input_bytes = moved->bytes;
    run->phase = RUN_EXECUTING;
    reach_stage(run, STAGE_INPUT_FINISHED);
    if (run_record_write(run, false, &err))
        keeper_order(run->claim->keeper, &(struct order){.type = ORDER_RUN});
    else
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
}

void run_hear_agent(struct run *run, const struct msg_files_moved *moved)
{
    run->move = 0;
    bool succeeded = moved->outcome == OUTCOME_NONE && !moved->unreachable;
    if (succeeded && run->phase == RUN_RETURNING) {
        run->output_bytes = moved->bytes;
        run->stages |= STAGE_OUTPUT_FINISHED;
        decide(run, OUTCOME_EXITED, 0, 0, NULL);
        conclude(run);
    } else if (run->ending.outcome != OUTCOME_NONE) {
        conclude(run);
    } else if (succeeded) {
        after_input(run, moved);
    } else if (moved->unreachable) {
        retry_move(run, moved->reason);
    } else {
        decide(run, (enum attempt_outcome)moved->outcome, moved->hold_code, moved->hold_subcode,
               moved->reason);
        conclude(run);
    }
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
        conclude(run);
        return;
    }
    run->stages |= STAGE_EXITED;
    AUTO_FREE char *blame =
        disk_guard_blame(run->claim->slot->execute->disk_guard, run, status->disk_free_kb);
    if (blame) {
        decide(run, OUTCOME_HELD, HOLD_OUT_OF_RESOURCES, HOLD_SUBCODE_DISK, blame);
        conclude(run);
    } else if (run->is_staged && !run->claim->is_released) {
        decide(run, OUTCOME_NONE, 0, 0, NULL);
        begin_move(run, RUN_RETURNING, STAGE_OUTPUT_STARTED);
    } else {
        decide(run, OUTCOME_EXITED, 0, 0, NULL);
        conclude(run);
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
    note_usage(run, status);
    bool was_suspended = run->suspended_at;
    note_suspension(run, status->suspended);
    limits_note_tracking(run->claim->slot->execute, status);
    run->pid = status->pid;
    run->started_at = status->started_at;
    run->stages |= status->pid ? STAGE_EXECUTING : 0;

    if (status->phase == PHASE_ENDED) {
        after_execution(run, status);
    } else if (status->phase == PHASE_RUNNING) {
        slot_job_publish_usage(run);
        claim_report(run->claim);
        if (status->suspended == was_suspended) /* or SUSPEND and CONTINUE could take turns at full speed */
            policy_review(run->claim);
    } else if (run->phase == RUN_PREPARING) {
        begin_move(run, RUN_FETCHING, STAGE_INPUT_STARTED);
    }
}

void run_stop(struct run *run, const struct stop_request *request)
{
    if (run->phase == RUN_RETURNING && !request->drops_output)
        return;
    if (run->ending.outcome == OUTCOME_NONE)
        decide(run, request->holds ? OUTCOME_HELD : OUTCOME_EVICTED, request->code, request->subcode,
               request->reason);
    bool is_gentle = request->mode != STOP_FAST && request->vacate_ms > 0;
    run->stop = MAX(run->stop, is_gentle ? RUN_VACATING : RUN_KILLING);
    slot_settle(run->claim->slot);
    if (run->phase != RUN_EXECUTING) {
        conclude(run);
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
    if (run->phase < RUN_RETURNING && run->claim->keeper)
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
        .output_bytes = run->output_bytes,
        .metered = run->metered,
        .suspended = run->suspended_at,
    };
}
