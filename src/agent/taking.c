/* taking.c: the file server receives: output from a machine, or a job's input from a client.
 *
 *     [turn] -> stage, or draft a shelf -> ask PUBLISH -> publish -> PUBLISHED -> verdict
 *
 * Streams are written straight into place.
 */
#include "agent/session.h"
#include "classad/eval.h"
#include "transfer/streams.h"

static void end_taking(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    struct intmap *receiving = &session->server->receiving;
    if (intmap_get(receiving, job_id_key(session->begin.job)) == session)
        intmap_remove(receiving, job_id_key(session->begin.job));
    if (session->may_publish)
        session_tell(session, TRANSFER_STEP_PUBLISHED, 0);
    session->may_publish = false;
    session_end_transfer(task);
}

static void run_publish(struct task *task)
{
    struct session *session = (struct session *)task;
    struct transfer *transfer = &session->transfer;
    struct error trouble;
    if (session->may_publish && session->staging)
        staging_publish(session->staging);
    if (session->may_publish && session->draft && !shelf_draft_publish(session->draft, &trouble))
        transfer_note_trouble(transfer, &trouble);
    staging_free(TAKE(session->staging));
    shelf_draft_free(TAKE(session->draft));
    session->is_cleared = true;
    /* A client whose input was cut short is still told why. */
    if (!session->is_lost || transfer_is_futile(transfer))
        session->is_lost |=
            !transfer_send_verdict(transfer, session->is_lost ? &trouble : &session->why_lost);
}

/* NULL if the files go to the user's own directories. */
static const char *shelf_for(const struct session *session)
{
    if (session->begin.purpose == PURPOSE_RUN)
        return session->plan->is_spooled ? SHELF_OUTPUT : NULL;
    return session->begin.purpose == PURPOSE_SAVE ? SHELF_SAVED : SHELF_INPUT;
}

static struct sink *open_sink(struct session *session)
{
    const char *shelf = shelf_for(session);
    if (!shelf) {
        session->staging = staging_new(&session->transfer, session->plan, session->job_key);
        return staging_sink(session->staging);
    }
    struct error trouble;
    session->draft =
        shelf_draft_new(session->server->spool, session->begin.job, shelf,
                        session->begin.purpose == PURPOSE_SPOOL ? NULL : session->plan, &trouble);
    if (!session->draft)
        transfer_note_trouble(&session->transfer, &trouble);
    return session->draft ? shelf_draft_sink(session->draft) : NULL;
}

/* Returns whether there is anything to publish. Of a result, all that can be saved is; the rest must be
 * whole. */
static bool make_durable(struct session *session)
{
    if (session->is_lost || (session->transfer.has_trouble && session->begin.purpose != PURPOSE_RUN))
        return false;
    if (session->staging)
        staging_sync(session->staging);
    struct error trouble;
    if (!session->draft || shelf_draft_sync(session->draft, &trouble))
        return session->staging || session->draft;
    transfer_note_trouble(&session->transfer, &trouble);
    return false;
}

static void run_receive(struct task *task)
{
    struct session *session = (struct session *)task;
    struct receiver receiver = {.transfer = &session->transfer};
    struct streams streams = streams_of(session->plan, session->begin.syncs);
    if (session->plan) {
        receiver.sink = session->begin.purpose == PURPOSE_STREAM ? &streams.sink : open_sink(session);
        receiver.max_bytes = session->plan->max_bytes;
    }
    session->is_lost = !receiver_run(&receiver, &session->why_lost);
    streams_release(&streams);
    if (!make_durable(session))
        run_publish(task);
}

static void on_verdict(struct session *session, const struct msg_transfer_answer *answer)
{
    session->may_publish = answer->allowed;
    lane_add(session->server->publishings, &session->task, 0, run_publish, end_taking);
}

static void after_receiving(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    session_end_turn(session);
    if (session->staging || session->draft)
        session_ask(session, TRANSFER_STEP_PUBLISH, on_verdict);
    else
        end_taking(task);
}

/* A machine that tries again has given up on its earlier try, which may not have noticed. */
static bool claim_job(struct session *session)
{
    struct session *earlier = intmap_get(&session->server->receiving, job_id_key(session->begin.job));
    bool is_free = !earlier || earlier->is_cleared;
    session->is_cleared = false;
    if (!is_free) {
        session_interrupt(earlier);
        session_refuse(session, ERROR_UNAVAILABLE, "an earlier transfer of the job's output has yet to end");
    } else {
        intmap_put(&session->server->receiving, job_id_key(session->begin.job), session);
    }
    return is_free;
}

static void make_plan(struct session *session, const struct classad *job)
{
    enum transfer_purpose purpose = (enum transfer_purpose)session->begin.purpose;
    session->plan = purpose == PURPOSE_SPOOL  ? plan_new(job)
                    : purpose == PURPOSE_SAVE ? plan_save(job, false)
                                              : plan_output(job, false);
    session->plan->may_link = true;
    if (purpose != PURPOSE_STREAM)
        session->plan->max_bytes = session_size_limit(session, job);
    const char *global_id = classad_get_string(job, ATTR("GlobalJobId"), "");
    session->job_key = hash_bytes(global_id, strlen(global_id), false) ^ job_id_key(session->begin.job);
}

void taking_start(struct session *session, const struct classad *job)
{
    if (job && claim_job(session))
        make_plan(session, job);
    session_move(session, session->begin.bytes, run_receive, after_receiving);
}
