/* file_server.c: sessions between their transfers, what they ask of the daemon, and their turns. */
#include <event2/event.h>

#include "agent/session.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "classad/eval.h"
#include "net/handshake.h"
#include "protocol/transfer_ticket.h"
#include "service/alarm.h"

enum {
    IDLE_MS = 60 * 1000, /* longer than machines keep a channel, so that they are the ones to close it */
    /* A transfer that gets nowhere for this long gives its turn up, and goes on without. */
    STALLED_TURN_MS = 20 * 1000,
};

static const struct msg_transfer_answer refusal = {.allowed = false};

static void close_session(struct session *session)
{
    LIST_REMOVE(session, link);
    if (session->readable)
        event_free(session->readable);
    channel_close(session->channel);
    buffer_release(&session->ticket);
    free(session);
}

void session_refuse(struct session *session, enum error_kind kind, const char *why)
{
    session->transfer.has_trouble = true;
    session->transfer.trouble_is_remote = false;
    error_set(&session->transfer.trouble, kind, "%s", why);
}

void session_tell(struct session *session, enum transfer_step step, uint64_t ask)
{
    const struct msg_transfer_begin *begin = &session->begin;
    if (session->server->daemon)
        conn_send(session->server->daemon,
                  MSG(transfer_ask, .ask = ask, .step = step, .machine = session->machine, .job = begin->job,
                      .attempt = begin->attempt, .purpose = begin->purpose, .output = begin->output));
}

static void hear_answer(struct session *session, const struct msg_transfer_answer *answer)
{
    if (!answer->allowed)
        session_refuse(session, ERROR_DENIED,
                       session->begin.purpose == PURPOSE_SPOOL
                           ? "the job is not in the queue, or is not one of yours that uses the spool"
                           : "the access point no longer wants this attempt of the job");
    session->on_answer(session, answer);
}

void session_ask(struct session *session, enum transfer_step step, session_answer_handler *then)
{
    struct file_server *server = session->server;
    session->on_answer = then;
    if (!server->daemon) {
        hear_answer(session, &refusal);
        return;
    }
    intmap_put(&server->asks, ++server->last_ask, session);
    if (step == TRANSFER_STEP_TURN)
        session->turn = server->last_ask;
    session_tell(session, step, server->last_ask);
}

void file_server_take_answer(struct file_server *server, const struct msg_transfer_answer *answer)
{
    struct session *session = intmap_remove(&server->asks, answer->ask);
    if (session)
        hear_answer(session, answer);
}

void session_interrupt(struct session *session)
{
    session->transfer.cancelled = true;
    channel_interrupt(session->channel);
    if (session->turn && intmap_remove(&session->server->asks, session->turn))
        hear_answer(session, &refusal);
}

void session_end_turn(struct session *session)
{
    if (session->turn)
        session_tell(session, TRANSFER_STEP_TURN_OVER, session->turn);
    session->turn = 0;
    alarm_free(TAKE(session->watchdog));
}

static void watch_progress(void *context)
{
    struct session *session = context;
    size_t progress = session->transfer.progress;
    if (progress == session->progress_seen) {
        session_end_turn(session);
        return;
    }
    session->progress_seen = progress;
    alarm_within(session->watchdog, STALLED_TURN_MS);
}

static void on_turn(struct session *session, const struct msg_transfer_answer *answer)
{
    (void)answer;
    session->watchdog = alarm_new(session->server->loop, watch_progress, session);
    session->progress_seen = session->transfer.progress;
    alarm_within(session->watchdog, STALLED_TURN_MS);
    lane_add(session->server->large, &session->task, 0, session->run_in_turn, session->done_in_turn);
}

void session_move(struct session *session, int64_t bytes, void (*run)(struct task *task),
                  void (*done)(struct lane_task *task))
{
    struct file_server *server = session->server;
    if (bytes <= server->large_bytes || !session->plan) {
        lane_add(session->begin.output ? server->small_outputs : server->small_inputs, &session->task,
                 (uint32_t)session->begin.job.cluster, run, done);
        return;
    }
    session->run_in_turn = run;
    session->done_in_turn = done;
    session_ask(session, TRANSFER_STEP_TURN, on_turn);
}

int64_t session_size_limit(const struct session *session, const struct classad *job)
{
    const struct file_server *server = session->server;
    bool is_output = session->transfer.is_output;
    attr_id attr = is_output ? ATTR("MaxTransferOutputMB") : ATTR("MaxTransferInputMB");
    const struct expr *fallback =
        config_expr(server->config, is_output ? KNOB_MAX_TRANSFER_OUTPUT_MB : KNOB_MAX_TRANSFER_INPUT_MB);
    int64_t megabytes = fallback ? value_to_int(eval_expr(server->evaluator, fallback, job, NULL), -1) : -1;
    megabytes = classad_get_int(job, attr, megabytes);
    return megabytes < 0 || megabytes > INT64_MAX >> 20 ? INT64_MAX : megabytes << 20;
}

static void on_planned(struct session *session, const struct msg_transfer_answer *answer)
{
    if (answer->allowed)
        classad_set_parent(answer->ad, answer->cluster);
    (session->begin.output ? taking_start : giving_start)(session, answer->allowed ? answer->ad : NULL);
}

static void begin_transfer(struct session *session, const struct message *message)
{
    const struct msg_transfer_begin *begin = &message->transfer_begin;
    if (message->type != MSG_TRANSFER_BEGIN || begin->purpose > PURPOSE_SPOOL ||
        (!begin->output && begin->purpose != PURPOSE_RUN && begin->purpose != PURPOSE_SPOOL)) {
        close_session(session);
        return;
    }
    session->begin = *begin;
    session->transfer = (struct transfer){.channel = session->channel,
                                          .is_output = begin->output != (begin->purpose == PURPOSE_SPOOL)};
    session_ask(session, TRANSFER_STEP_PLAN, on_planned);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct session *session = context;
    bool is_idle = session->on_message == begin_transfer;
    if (what & EV_TIMEOUT) {
        close_session(session);
        return;
    }
    if (!channel_has_input(session->channel)) {
        struct timeval limit = timeval_of_ms(IDLE_MS);
        event_add(session->readable, is_idle ? &limit : NULL);
        return;
    }
    const struct message *message = channel_receive(session->channel, &session->why_lost);
    session->is_lost = !message;
    if (message)
        session->on_message(session, message);
    else if (is_idle)
        close_session(session);
    else
        session_end_transfer(&session->task);
}

void session_listen(struct session *session,
                    void (*then)(struct session *session, const struct message *message))
{
    session->on_message = then;
    event_active(session->readable, EV_READ, 0);
}

void session_end_transfer(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    session_end_turn(session);
    plan_free(TAKE(session->plan));
    listing_release_entries(&session->listing);
    buffer_release(&session->wanted);
    if (session->is_lost)
        log_info(
            "the transfer of job " JOB_ID_FORMAT " with %s broke off: %s", JOB_ID_ARGS(session->begin.job),
            session->begin.purpose == PURPOSE_SPOOL ? "a client" : session->machine, session->why_lost.text);
    if (session->is_lost || !session->server->daemon)
        close_session(session);
    else
        session_listen(session, begin_transfer);
}

static void stop_awaiting_proof(struct session *session)
{
    TAILQ_REMOVE(&session->server->strangers, session, among_strangers);
    session->server->stranger_count--;
    event_free(TAKE(session->proof));
}

static void turn_away(struct session *session, const char *why)
{
    log_warning("refused a transfer from %s: %s", session->machine, why);
    if (session->proof)
        stop_awaiting_proof(session);
    close_session(session);
}

static void await_proof(struct session *session)
{
    struct timeval left = timeval_of_ms(session->proof_due_at - clock_steady_ms());
    event_add(session->proof, &left);
}

static void on_proof(int fd, short what, void *context)
{
    struct session *session = context;
    struct error err = {.text = "it did not prove itself in time"};
    bool is_proved = false;
    if (!(what & EV_READ) || !channel_hear_proof(session->channel, &is_proved, &err)) {
        turn_away(session, err.text);
    } else if (!is_proved) {
        await_proof(session);
    } else {
        stop_awaiting_proof(session);
        session->readable = event_new(session->server->loop, fd, EV_READ, on_readable, session);
        session_listen(session, begin_transfer);
    }
}

/* A real caller is quick, so when there are too many it is the oldest that goes. */
static void admit_stranger(struct session *session)
{
    struct file_server *server = session->server;
    struct error err;
    session->channel = channel_accept_with_ticket(session->fd, buffer_bytes(&session->ticket), &err);
    if (!session->channel) {
        turn_away(session, err.text);
        return;
    }
    if (server->stranger_count >= handshake_stranger_limit())
        turn_away(TAILQ_FIRST(&server->strangers),
                  "it is the slowest of too many who have not proved themselves");
    TAILQ_INSERT_TAIL(&server->strangers, session, among_strangers);
    server->stranger_count++;
    session->proof = event_new(server->loop, session->fd, EV_READ, on_proof, session);
    session->proof_due_at = clock_steady_ms() + HANDSHAKE_TIMEOUT_MS;
    await_proof(session);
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
    admit_stranger(session);
}

struct file_server *file_server_new(struct workers *workers, const struct config *config, struct conn *daemon)
{
    struct file_server *server = NEW(struct file_server);
    server->loop = workers_loop(workers);
    server->config = config;
    server->daemon = daemon;
    server->spool = xstrdup("");
    server->large_bytes = config_int(config, KNOB_BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER);
    server->evaluator = evaluator_new();
    const struct lane_limits small_work = {.width = 64, .patience_ms = 1000};
    server->small_inputs = lane_new(workers, small_work);
    server->small_outputs = lane_new(workers, small_work);
    server->large = lane_new(workers, (struct lane_limits){0});
    const struct lane_limits brief_work = {.width = 32, .patience_ms = 100};
    server->publishings = lane_new(workers, brief_work);
    TAILQ_INIT(&server->strangers);
    return server;
}

void file_server_set_spool(struct file_server *server, const char *spool)
{
    free(server->spool);
    server->spool = xstrdup(spool);
}

void file_server_stop(struct file_server *server)
{
    server->daemon = NULL;
    while (server->stranger_count)
        turn_away(TAILQ_FIRST(&server->strangers), "the agent is stopping");
    struct session *session;
    LIST_FOREACH (session, &server->sessions, link)
        if (session->readable)
            session_interrupt(session);
    for (size_t at = 0; (session = intmap_next(&server->asks, &at));)
        hear_answer(session, &refusal);
    intmap_release(&server->asks);
}
