#include "execute/jobs/run_files.h"

#include "execute/jobs/agents.h"
#include "execute/jobs/keepers.h"
#include "execute/jobs/run_record.h"
#include "execute/machine/plugins.h"
#include "service/alarm.h"
#include "transfer/layout.h"
#include "transfer/volumes.h"

enum {
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 3200,
    /* While the access point answers us and not the agent. Output is worth waiting longer for. */
    INPUT_TRIES = 4,
    OUTPUT_TRIES = 24,
    FIRST_STREAM_MS = 100,
    STREAM_MS = 1000,
    /* What a stopped job's last transfer gets, unless its time to vacate is longer. */
    LEAST_PARTING_MS = 10 * 1000,
};

static void move_files(void *context);

static void move_later(struct run *run, int64_t ms)
{
    if (!run->retry)
        run->retry = alarm_new(run->claim->slot->execute->service->loop, move_files, run);
    alarm_within(run->retry, ms);
}

static void move_now(struct run *run)
{
    struct error err;
    bool may_upload = run->phase == RUN_RETURNING && run->purpose == PURPOSE_RUN;
    if (run->is_streaming)
        run->after_streaming = move_now;
    else if (may_upload && plugins_are_unknown(run->claim->slot->execute->plugins))
        move_later(run, FIRST_RETRY_MS);
    else if (!agents_move(run, &err))
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
}

static void move_files(void *context)
{
    move_now(context);
}

void run_files_move(struct run *run, enum run_phase phase, enum transfer_purpose purpose)
{
    alarm_free(TAKE(run->next_stream));
    run->phase = phase;
    run->purpose = purpose;
    run->failed_moves = 0;
    if (purpose == PURPOSE_RUN)
        run_reach_stage(run, phase == RUN_FETCHING ? STAGE_INPUT_STARTED : STAGE_OUTPUT_STARTED);
    move_now(run);
}

bool run_files_has_streams(const struct run *run)
{
    return run->is_staged && layout_asks_for_streams(run->ad);
}

/* A failure is passed over: the next round sends the same again, and the last one decides. */
static void stream(void *context)
{
    struct run *run = context;
    run->purpose = PURPOSE_STREAM;
    run->is_streaming = run->claim->link->is_confirmed && agents_move(run, &(struct error){0});
    if (!run->is_streaming)
        alarm_within(run->next_stream, STREAM_MS);
}

void run_files_begin_streaming(struct run *run)
{
    if (run->next_stream || run->move || !run_files_has_streams(run))
        return;
    run->next_stream = alarm_new(run->claim->slot->execute->service->loop, stream, run);
    alarm_within(run->next_stream, FIRST_STREAM_MS);
}

static void end_parting(void *context)
{
    run_conclude(context);
}

void run_files_limit_parting(struct run *run)
{
    if (!run->parting)
        run->parting = alarm_new(run->claim->slot->execute->service->loop, end_parting, run);
    alarm_within(run->parting, MAX(run->vacate_ms, LEAST_PARTING_MS));
}

static void retry_move(struct run *run, const char *reason)
{
    run->failed_moves += run->claim->link->is_confirmed;
    if (run->failed_moves >= (run->phase == RUN_FETCHING ? INPUT_TRIES : OUTPUT_TRIES)) {
        run_fail(run, OUTCOME_MACHINE_FAULT, reason);
        return;
    }
    int64_t pause =
        run->claim->link->is_confirmed ? FIRST_RETRY_MS << MIN(run->failed_moves, 8) : 5 * FIRST_RETRY_MS;
    move_later(run, MIN(pause, LONGEST_RETRY_MS));
}

static void after_input(struct run *run, const struct msg_files_moved *moved)
{
    struct error err;
    buffer_add(&run->manifest, moved->manifest.data, moved->manifest.size);
    buffer_add(&run->input_volumes, moved->volumes.data, moved->volumes.size);
    run->input_bytes = volumes_bytes(moved->volumes);
    run->phase = RUN_EXECUTING;
    run_reach_stage(run, STAGE_INPUT_FINISHED);
    if (run_record_write(run, false, &err))
        keeper_order(run->claim->keeper, &(struct order){.type = ORDER_RUN});
    else
        run_fail(run, OUTCOME_MACHINE_FAULT, err.text);
}

static void after_streaming(struct run *run)
{
    run->is_streaming = false;
    if (run->after_streaming)
        TAKE(run->after_streaming)(run);
    else if (run->next_stream)
        alarm_within(run->next_stream, STREAM_MS);
}

/* Output is often missing because the job failed, and then that is the news. */
static void fail_move(struct run *run, const struct msg_files_moved *moved)
{
    bool blames_job = run->stages & STAGE_EXITED && moved->outcome == OUTCOME_HELD && run_has_failed(run);
    AUTO_FREE char *reason =
        blames_job
            ? xasprintf("The job %s %lld. %s", run->by_signal ? "was killed by signal" : "exited with code",
                        (long long)run->exit_value, moved->reason)
            : NULL;
    run_end(run, (enum attempt_outcome)moved->outcome, moved->hold_code, moved->hold_subcode,
            reason ?: moved->reason);
}

static void after_output(struct run *run, const struct msg_files_moved *moved)
{
    run->output_bytes += volumes_bytes(moved->volumes);
    if (run->purpose != PURPOSE_RUN) {
        run_resume(run);
        return;
    }
    buffer_add(&run->output_volumes, moved->volumes.data, moved->volumes.size);
    run->stages |= STAGE_OUTPUT_FINISHED;
    run_end(run, OUTCOME_EXITED, 0, 0, NULL);
}

void run_hear_agent(struct run *run, const struct msg_files_moved *moved)
{
    run->move = 0;
    if (moved->move) {
        run->streamed_output = moved->streamed_output;
        run->streamed_error = moved->streamed_error;
    }
    bool succeeded = moved->outcome == OUTCOME_NONE && !moved->unreachable;
    if (run->is_streaming)
        after_streaming(run);
    else if (succeeded && run->phase == RUN_RETURNING)
        after_output(run, moved);
    else if (run->ending.outcome != OUTCOME_NONE)
        run_conclude(run);
    else if (succeeded)
        after_input(run, moved);
    else if (moved->unreachable)
        retry_move(run, moved->reason);
    else
        fail_move(run, moved);
}
