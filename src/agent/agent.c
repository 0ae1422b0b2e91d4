/* agent.c: hands the daemon's messages to the agent's parts, and ends in order. */
#include "agent/agent.h"

#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "agent/file_server.h"
#include "agent/janitor.h"
#include "agent/log_writer.h"
#include "agent/mailer.h"
#include "agent/mover.h"
#include "agent/succession.h"
#include "base/clock.h"
#include "job_files/streams.h"

enum {
    /* How long threads get to remove what they had staged. */
    STOP_PATIENCE_MS = 3000,
    IDLE_REPORTS_A_PERIOD = 4
};

struct agent {
    struct event_base *loop;
    struct conn *daemon;
    int daemon_fd;
    struct succession succession;
    struct workers *workers;
    struct log_writer *logs;
    struct file_server *server;
    struct mover *mover;
    struct mailer *mailer;
    struct janitor *janitor; /* NULL until an access point names the spool */
    int events_at_rest;
};

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct agent *agent = context;
    switch (message->type) {
    case MSG_LOG_APPEND:
        log_writer_append(agent->logs, &message->log_append);
        return true;
    case MSG_TRANSFER_CONNECTION:
        file_server_accept(agent->server, conn_take_fd(conn), message->transfer_connection.ticket);
        return true;
    case MSG_TRANSFER_ANSWER:
        file_server_take_answer(agent->server, &message->transfer_answer);
        return true;
    case MSG_SPOOL_PLACE:
        if (agent->janitor)
            return message_unexpected(message, err);
        file_server_set_spool(agent->server, message->spool_place.directory);
        agent->janitor = janitor_new(agent->workers, conn, message->spool_place.directory);
        return succession_take(&agent->succession, message->spool_place.directory, agent->daemon_fd) ||
               error_set(err, ERROR_UNAVAILABLE, "the access point has gone");
    case MSG_SPOOL_DROP:
        if (!agent->janitor)
            return message_unexpected(message, err);
        janitor_drop(agent->janitor, message->spool_drop.jobs);
        return true;
    case MSG_MOVE_FILES:
        return mover_start(agent->mover, &message->move_files, err);
    case MSG_SERVE_TAIL:
    case MSG_SERVE_CHIRP:
        streams_serve(message, conn_take_fd(conn));
        return true;
    case MSG_MOVE_CANCEL:
        mover_cancel(agent->mover, message->move_cancel.move);
        return true;
    case MSG_SEND_MAIL:
        mailer_send(agent->mailer, &message->send_mail);
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static void stop(struct agent *agent)
{
    agent->daemon = NULL;
    log_writer_stop(agent->logs);
    file_server_stop(agent->server);
    mover_stop(agent->mover);
    janitor_stop(agent->janitor);
    struct timeval patience = timeval_of_ms(STOP_PATIENCE_MS);
    event_base_loopexit(agent->loop, &patience);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn, (void)why;
    stop(context);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct agent *agent = context;
    if (agent->daemon) {
        conn_close(agent->daemon);
        stop(agent);
    }
}

static int count_events(const struct agent *agent)
{
    return event_base_get_num_events(agent->loop, EVENT_BASE_COUNT_ADDED);
}

/* Whatever is in hand, be it a cache, a kept connection or a stream, has a thread or waits for an event. */
static void report_if_idle(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct agent *agent = context;
    if (agent->daemon && !workers_are_busy(agent->workers) && count_events(agent) <= agent->events_at_rest)
        conn_send(agent->daemon, MSG(agent_idle));
}

static void watch_idleness(struct agent *agent, const struct config *config)
{
    int64_t seconds = MAX(MIN(config_int(config, KNOB_AGENT_IDLE_TIME), INT32_MAX), 1);
    struct timeval interval = timeval_of_ms(1000 * seconds / IDLE_REPORTS_A_PERIOD);
    event_add(event_new(agent->loop, -1, EV_PERSIST, report_if_idle, agent), &interval);
    agent->events_at_rest = count_events(agent);
}

void agent_serve(const struct config *config, int fd, struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    struct agent agent = {.loop = event_base_new(), .daemon_fd = fd};
    if (!agent.loop) {
        error_from_errno(err, "cannot create an event loop");
        return;
    }
    agent.workers = workers_new(agent.loop);
    agent.daemon = conn_adopt(agent.loop, fd, &handler, &agent);
    agent.logs = log_writer_new(agent.workers, agent.daemon);
    agent.server = file_server_new(agent.workers, config, agent.daemon);
    agent.mover = mover_new(agent.workers, config, agent.daemon);
    agent.mailer = mailer_new(agent.workers);
    event_add(evsignal_new(agent.loop, SIGTERM, on_signal, &agent), NULL);
    watch_idleness(&agent, config);

    while (agent.daemon || workers_are_busy(agent.workers)) {
        /* Exit handlers would pull the libraries from under a thread that is only slow. */
        if (event_base_loop(agent.loop, EVLOOP_ONCE) < 0 || event_base_got_exit(agent.loop))
            _exit(EXIT_FAILURE);
    }
    succession_release(&agent.succession);
    exit(EXIT_SUCCESS);
}
