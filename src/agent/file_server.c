/* file_server.c: each connection from a machine is a session, which goes round these steps:
 *
 *     idle -> ask PLAN -> send input ---------------------------------------> idle
 *                      -> stage output -> ask PUBLISH -> publish -> PUBLISHED -> idle
 *
 * It has a thread only while it moves files. The functions named run_* are those that threads call.
 */
#include "agent/file_server.h"

#include <event2/event.h>

#include "agent/lane.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "classad/eval.h"
#include "protocol/transfer_ticket.h"
#include "transfer/sender.h"
#include "transfer/staging.h"

enum {
    IDLE_MS = 60 * 1000, /* longer than machines keep a channel, so that they are the ones to close it */
    TRANSFER_PATIENCE_MS = 2000,
};

struct session {
    struct lane_task task;
    struct file_server *server;
    LIST_ENTRY(session) link;
    struct buffer ticket;
    const char *machine;
    int fd; /* the channel's, to watch while idle */
    struct channel *channel;
    struct event *request; /* NULL until the machine has proved itself */
    bool is_lost;
    struct error why_lost;

    /* The transfer in hand. */
    struct msg_transfer_begin begin;
    struct transfer transfer;
    enum transfer_step asked;
    struct plan *plan; /* NULL if the transfer is refused */
    uint64_t job_key;
    struct staging *staging;
    bool may_publish;
};

struct file_server {
    struct event_base *loop;
    const struct config *config;
    struct conn *daemon; /* NULL once stopped */
    struct evaluator *evaluator;
    struct lane *inputs, *outputs, *publishings, *handshakes;
    LIST_HEAD(, session) sessions;
    struct intmap asks;    /* sessions, by the number of what they asked */
    struct intmap staging; /* sessions that may hold staged files, by job */
    uint64_t last_ask;
};

static void close_session(struct session *session)
{
    LIST_REMOVE(session, link);
    if (session->request)
        event_free(session->request);
    channel_close(session->channel);
    buffer_release(&session->ticket);
    free(session);
}

static void interrupt(struct session *session)
{
    session->transfer.cancelled = true;
    channel_interrupt(session->channel);
}

static void tell_daemon(struct session *session, enum transfer_step step, uint64_t ask)
{
    if (session->server->daemon)
        conn_send(session->server->daemon,
                  MSG(transfer_ask, .ask = ask, .step = step, .machine = session->machine,
                      .job = session->begin.job, .attempt = session->begin.attempt));
}

static void ask(struct session *session, enum transfer_step step)
{
    struct file_server *server = session->server;
    session->asked = step;
    intmap_put(&server->asks, ++server->last_ask, session);
    tell_daemon(session, step, server->last_ask);
}

static void await_request(struct session *session)
{
    if (!session->server->daemon) {
        close_session(session);
        return;
    }
    if (!channel_has_input(session->channel)) {
        struct timeval limit = timeval_of_ms(IDLE_MS);
        event_add(session->request, &limit);
        return;
    }
    const struct message *message = channel_expect(session->channel, MSG_TRANSFER_BEGIN, &session->why_lost);
    if (!message) {
        close_session(session);
        return;
    }
    session->begin = message->transfer_begin;
    session->transfer = (struct transfer){.channel = session->channel, .is_output = session->begin.output};
    ask(session, TRANSFER_STEP_PLAN);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    if (what & EV_READ)
        await_request(context);
    else
        close_session(context);
}

static void end_transfer(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    struct intmap *staging = &session->server->staging;
    if (intmap_get(staging, job_id_key(session->begin.job)) == session)
        intmap_remove(staging, job_id_key(session->begin.job));
    if (session->may_publish)
        tell_daemon(session, TRANSFER_STEP_PUBLISHED, 0);
    session->may_publish = false;
    plan_free(TAKE(session->plan));

    if (session->is_lost) {
        log_info("the transfer of job " JOB_ID_FORMAT " with %s broke off: %s",
                 JOB_ID_ARGS(session->begin.job), session->machine, session->why_lost.text);
        close_session(session);
    } else {
        await_request(session);
    }
}

static void run_input(struct task *task)
{
    struct session *session = (struct session *)task;
    struct transfer *transfer = &session->transfer;
    if (session->plan) {
        AUTO_LISTING struct listing listing = listing_make(transfer, session->plan, "", (struct bytes){0});
        session->is_lost = !sender_send(transfer, &listing, session->plan->max_bytes, &session->why_lost);
    }
    session->is_lost = session->is_lost || !transfer_send_verdict(transfer, &session->why_lost);
}

static void run_publish(struct task *task)
{
    struct session *session = (struct session *)task;
    if (session->may_publish)
        staging_publish(session->staging);
    staging_free(TAKE(session->staging));
    session->is_lost = session->is_lost || !transfer_send_verdict(&session->transfer, &session->why_lost);
}

static void run_output(struct task *task)
{
    struct session *session = (struct session *)task;
    struct receiver receiver = {.transfer = &session->transfer};
    if (session->plan) {
        session->staging = staging_new(&session->transfer, session->plan, session->job_key);
        receiver.sink = staging_sink(session->staging);
        receiver.max_bytes = session->plan->max_bytes;
    }
    session->is_lost = !receiver_run(&receiver, &session->why_lost);
    if (session->staging && !session->is_lost)
        staging_sync(session->staging);
    else
        run_publish(task);
}

static void start_publishing(struct session *session)
{
    lane_add(session->server->publishings, &session->task, 0, run_publish, end_transfer);
}

static void on_output_received(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    if (!session->staging)
        end_transfer(task);
    else if (session->server->daemon)
        ask(session, TRANSFER_STEP_PUBLISH);
    else
        start_publishing(session);
}

static void refuse(struct session *session, enum error_kind kind, const char *why)
{
    session->transfer.has_trouble = true;
    session->transfer.trouble_is_remote = false;
    error_set(&session->transfer.trouble, kind, "%s", why);
}

static int64_t size_limit(struct file_server *server, const struct classad *job, bool is_output)
{
    attr_id attr = is_output ? ATTR("MaxTransferOutputMB") : ATTR("MaxTransferInputMB");
    const struct expr *fallback =
        config_expr(server->config, is_output ? KNOB_MAX_TRANSFER_OUTPUT_MB : KNOB_MAX_TRANSFER_INPUT_MB);
    int64_t megabytes = fallback ? value_to_int(eval_expr(server->evaluator, fallback, job, NULL), -1) : -1;
    megabytes = classad_get_int(job, attr, megabytes);
    return megabytes < 0 || megabytes > INT64_MAX >> 20 ? INT64_MAX : megabytes << 20;
}

/* A machine that tries again has given up on its earlier try, which may not have noticed. */
static bool claim_staging(struct session *session)
{
    struct session *earlier = intmap_get(&session->server->staging, job_id_key(session->begin.job));
    if (earlier) {
        interrupt(earlier);
        refuse(session, ERROR_UNAVAILABLE, "an earlier transfer of the job's output has yet to end");
    } else {
        intmap_put(&session->server->staging, job_id_key(session->begin.job), session);
    }
    return !earlier;
}

static void make_plan(struct session *session, const struct classad *job)
{
    struct error trouble;
    bool is_output = session->begin.output;
    if (is_output && !claim_staging(session))
        return;
    session->plan = is_output ? plan_output(job, false, &trouble) : plan_input(job, &trouble);
    if (!session->plan) {
        transfer_note_trouble(&session->transfer, &trouble);
        return;
    }
    session->plan->max_bytes = size_limit(session->server, job, is_output);
    const char *global_id = classad_get_string(job, ATTR("GlobalJobId"), "");
    session->job_key = hash_bytes(global_id, strlen(global_id), false) ^ job_id_key(session->begin.job);
}

static void proceed(struct session *session, const struct msg_transfer_answer *answer)
{
    struct file_server *server = session->server;
    if (!answer->allowed)
        refuse(session, ERROR_DENIED, "the access point no longer wants this attempt of the job");
    if (session->asked == TRANSFER_STEP_PUBLISH) {
        session->may_publish = answer->allowed;
        start_publishing(session);
        return;
    }
    if (answer->allowed) {
        classad_set_parent(answer->ad, answer->cluster);
        make_plan(session, answer->ad);
    }
    uint64_t group = (uint32_t)session->begin.job.cluster;
    if (session->begin.output)
        lane_add(server->outputs, &session->task, group, run_output, on_output_received);
    else
        lane_add(server->inputs, &session->task, group, run_input, end_transfer);
}

void file_server_take_answer(struct file_server *server, const struct msg_transfer_answer *answer)
{
    struct session *session = intmap_remove(&server->asks, answer->ask);
    if (session)
        proceed(session, answer);
}

static void run_accept(struct task *task)
{
    struct session *session = (struct session *)task;
    session->channel =
        channel_accept_with_ticket(session->fd, buffer_bytes(&session->ticket), &session->why_lost);
}

static void on_accepted(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    if (!session->channel) {
        log_warning("refused a transfer from %s: %s", session->machine, session->why_lost.text);
        close_session(session);
        return;
    }
    session->request = event_new(session->server->loop, session->fd, EV_READ, on_readable, session);
    await_request(session);
}

void file_server_accept(struct file_server *server, int fd, struct bytes ticket)
{
    const char *identity = ticket_identity(ticket);
    if (!identity || !ticket_machine(identity)) {
        log_warning("refused a transfer: its ticket names no machine");
        fd_release(&fd);
        return;
    }
    struct session *session = NEW(struct session);
    session->server = server;
    session->fd = fd;
    session->task.progress = &session->transfer.progress;
    buffer_add(&session->ticket, ticket.data, ticket.size);
    session->machine = ticket_machine(ticket_identity(buffer_bytes(&session->ticket)));
    LIST_INSERT_HEAD(&server->sessions, session, link);
    lane_add(server->handshakes, &session->task, 0, run_accept, on_accepted);
}

static struct lane *transfer_lane(struct workers *workers, const struct config *config, enum knob_id width)
{
    return lane_new(workers, (struct lane_limits){.width = (size_t)config_int(config, width),
                                                  .patience_ms = TRANSFER_PATIENCE_MS});
}

struct file_server *file_server_new(struct workers *workers, const struct config *config, struct conn *daemon)
{
    struct file_server *server = NEW(struct file_server);
    server->loop = workers_loop(workers);
    server->config = config;
    server->daemon = daemon;
    server->evaluator = evaluator_new();
    server->inputs = transfer_lane(workers, config, KNOB_MAX_CONCURRENT_UPLOADS);
    server->outputs = transfer_lane(workers, config, KNOB_MAX_CONCURRENT_DOWNLOADS);
    const struct lane_limits brief_work = {.width = 32, .patience_ms = 100};
    server->publishings = lane_new(workers, brief_work);
    server->handshakes = lane_new(workers, brief_work);
    return server;
}

void file_server_stop(struct file_server *server)
{
    server->daemon = NULL;
    struct session *session;
    LIST_FOREACH (session, &server->sessions, link)
        if (session->request)
            interrupt(session);
    for (size_t at = 0; (session = intmap_next(&server->asks, &at));)
        proceed(session, &(struct msg_transfer_answer){.allowed = false});
    intmap_release(&server->asks);
}
