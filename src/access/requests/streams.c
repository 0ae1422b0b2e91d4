#include "access/requests/streams.h"

#include "access/placing/attempt.h"
#include "base/clock.h"
#include "base/random.h"
#include "protocol/parcel.h"
#include "service/alarm.h"

enum {
    PATIENCE_MS = 60000,
    CHECK_EVERY_MS = 250
};

struct wait {
    struct client *client;
    uint64_t stream, claim, machine, job, attempt;
    int64_t until;
    struct alarm *check;
};

static void wait_free(void *request)
{
    struct wait *wait = request;
    intmap_remove(&wait->client->access->awaited_streams, wait->stream);
    alarm_free(wait->check);
    free(wait);
}

static const struct request_kind waiting = {.release = wait_free};

static void check(void *context)
{
    struct wait *wait = context;
    const struct job *job = queue_find(wait->client->access->queue, wait->job);
    bool is_there = job && job->attempt && job->attempt->number == wait->attempt && job->attempt->claim;
    if (is_there && clock_steady_ms() < wait->until)
        alarm_within(wait->check, CHECK_EVERY_MS);
    else
        client_finish(wait->client, MSG(failure, .kind = ERROR_UNAVAILABLE,
                                        .text = is_there ? "the job's machine did not call back"
                                                         : "the job is no longer running"));
}

static bool check_state(const struct job *job, struct error *err)
{
    struct job_id id = job_id_of(job);
    if (job->attempt && job->attempt->claim && job->attempt->stages & STAGE_EXECUTING)
        return true;
    if (job->status == JOB_HELD)
        return error_set(err, ERROR_INVALID, "job " JOB_ID_FORMAT " is not running. It is held: %s",
                         JOB_ID_ARGS(id), classad_get_string(job->ad, ATTR("HoldReason"), ""));
    if (job_is_finished(job))
        return error_set(err, ERROR_INVALID, "job " JOB_ID_FORMAT " is not running: it has ended",
                         JOB_ID_ARGS(id));
    if (job->attempt && !job->attempt->claim)
        return error_set(err, ERROR_UNAVAILABLE, "job " JOB_ID_FORMAT " cannot be reached now on %s",
                         JOB_ID_ARGS(id), job->attempt->machine->name);
    return error_set(err, ERROR_UNAVAILABLE, "job " JOB_ID_FORMAT " is not running yet", JOB_ID_ARGS(id));
}

static bool check_rights(const struct client *client, const struct job *job, uint64_t purpose,
                         struct error *err)
{
    if (!client->is_administrator && !text_equal(client->user, job->cluster->owner->name))
        return error_set(err, ERROR_DENIED, "permission denied: job " JOB_ID_FORMAT " belongs to %s",
                         JOB_ID_ARGS(job_id_of(job)), job->cluster->owner->name);
    const struct access *access = client->access;
    const struct expr *rule = config_expr(access->service->config, KNOB_SCHEDD_ENABLE_SSH_TO_JOB);
    return purpose == STREAM_TAIL || !rule ||
           value_to_bool(eval_expr(access->evaluator, rule, job->ad, NULL), false) ||
           error_set(err, ERROR_DENIED, "SCHEDD_ENABLE_SSH_TO_JOB does not allow entering this job");
}

bool streams_reach(struct client *client, const struct msg_reach_job *request, struct error *err)
{
    struct access *access = client->access;
    const struct job *job = queue_find(access->queue, job_id_key(request->job));
    if (!job)
        return error_set(err, ERROR_NOT_FOUND, "there is no job " JOB_ID_FORMAT " in the queue",
                         JOB_ID_ARGS(request->job));
    if (!check_rights(client, job, request->purpose, err) || !check_state(job, err))
        return false;

    const struct attempt *attempt = job->attempt;
    struct wait *wait = NEW(struct wait);
    *wait = (struct wait){.client = client,
                          .stream = random_u64() >> 1 | 1,
                          .claim = attempt->claim_id,
                          .machine = attempt->machine->id,
                          .job = job_key(job),
                          .attempt = attempt->number,
                          .until = clock_steady_ms() + PATIENCE_MS,
                          .check = alarm_new(access->service->loop, check, wait)};
    alarm_within(wait->check, CHECK_EVERY_MS);
    intmap_put(&access->awaited_streams, wait->stream, wait);
    client_begin(client, &waiting, wait);
    conn_send(attempt->machine->conn,
              MSG(stream_wanted, .stream = wait->stream, .claim = wait->claim, .job = request->job,
                  .attempt = wait->attempt, .purpose = request->purpose));
    return true;
}

bool streams_join(struct client *caller, const struct msg_stream_join *join, struct error *err)
{
    struct access *access = caller->access;
    const struct wait *wait = intmap_get(&access->awaited_streams, join->stream);
    if (!wait || wait->claim != join->claim)
        return error_set(err, ERROR_NOT_FOUND, "nobody is waiting for that stream");
    struct conn *user = client_detach(wait->client);
    conn_send(user, MSG(parcel, .kind = PARCEL_READY));
    splice_join(&access->splices, user, client_detach(caller));
    return true;
}

void streams_hear_refusal(const struct machine *machine, const struct msg_stream_refused *refusal)
{
    const struct wait *wait = intmap_get(&machine->access->awaited_streams, refusal->stream);
    if (wait && wait->machine == machine->id)
        client_finish(wait->client, MSG(failure, .kind = refusal->kind, .text = refusal->text));
}
