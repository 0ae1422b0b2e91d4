#include "port/port.h"

#include <event2/event.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "net/acceptor.h"
#include "net/conn_setup.h"
#include "net/local.h"

enum {
    CALL_TIMEOUT_MS = 5000,
    RETRY_MS = 20,
    MAX_CALLERS = 4096,
    /* Of calls that a daemon has not taken yet; each holds a descriptor. */
    MAX_BACKLOG_BYTES = 8192,
};

/* One who has not yet said whom it wants. */
struct caller {
    struct port *port;
    struct wire wire;
    struct event *readable;
    int64_t deadline;
    bool is_foreign;
    TAILQ_ENTRY(caller) link;
};

struct port {
    struct service *service;
    struct acceptor *acceptor;
    TAILQ_HEAD(, caller) callers; /* oldest first */
    size_t caller_count, max_callers;
    struct conn *daemons[ROLE_COUNT];
};

static void caller_free(struct caller *caller)
{
    TAILQ_REMOVE(&caller->port->callers, caller, link);
    caller->port->caller_count--;
    event_free(caller->readable);
    wire_release(&caller->wire);
    free(caller);
}

static bool on_daemon_message(struct conn *conn, const struct message *message, void *slot, struct error *err)
{
    (void)conn, (void)slot;
    return message_unexpected(message, err);
}

static void on_daemon_closed(struct conn *conn, const struct error *why, void *slot)
{
    (void)conn;
    log_debug("a daemon has left: %s", why->text);
    *(struct conn **)slot = NULL;
}

static struct conn *reach_daemon(struct port *port, enum role role, struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_daemon_message,
                                                .on_close = on_daemon_closed};
    struct conn **slot = &port->daemons[role];
    int fd = *slot ? -1 : local_dial(port->service->config, role, LOCAL_CALLS, false, err);
    if (fd >= 0)
        *slot = conn_adopt(port->service->loop, fd, &handler, slot);
    struct conn *daemon = *slot;
    if (daemon && conn_backlog(daemon) < MAX_BACKLOG_BYTES)
        return daemon;
    error_set(err, ERROR_UNAVAILABLE, "that host's %s is %s", role_names(role)->title,
              daemon ? "too busy" : "not running");
    return NULL;
}

static void await_call(struct caller *caller)
{
    struct timeval left = timeval_of_ms(caller->deadline - clock_steady_ms());
    event_add(caller->readable, &left);
}

static void turn_away(struct caller *caller, const struct error *why)
{
    AUTO_FREE char *address = address_of_peer(caller->wire.fd);
    log_write(why->kind == ERROR_UNAVAILABLE ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "turned %s away: %s",
              address, why->text);
    if (!caller->is_foreign)
        wire_put_clear(&caller->wire, MSG_FAILURE_OF(why));
    (void)wire_write(&caller->wire, &(struct error){0});
    caller_free(caller);
}

static bool pass_on(struct caller *caller, const struct message *call, struct error *err)
{
    struct conn *daemon = reach_daemon(caller->port, (enum role)call->call.role, err);
    if (!daemon)
        return false;
    tcp_tune(caller->wire.fd);
    conn_send_with_fd(daemon, call, fd_take(&caller->wire.fd));
    caller_free(caller);
    return true;
}

/* A frame of HTCondor's starts with 0 or 1, for whether it ends a message. */
static bool speaks_cedar(int fd)
{
    unsigned char first = 0;
    return recv(fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1 && first <= 1;
}

/* HTCondor's clients do not try again, so they wait here for a gateway that is restarting. */
static void pass_to_gateway(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct caller *caller = context;
    struct error err;
    if (pass_on(caller, MSG(call, .role = ROLE_GATEWAY), &err))
        return;
    if (clock_steady_ms() >= caller->deadline) {
        turn_away(caller, &err);
        return;
    }
    struct timeval pause = timeval_of_ms(RETRY_MS);
    event_assign(caller->readable, caller->port->service->loop, -1, 0, pass_to_gateway, caller);
    event_add(caller->readable, &pause);
}

static void on_readable(int fd, short what, void *context)
{
    struct caller *caller = context;
    struct error err;
    struct message call;
    caller->is_foreign = !caller->wire.in.size && speaks_cedar(fd);
    if (caller->is_foreign) {
        pass_to_gateway(fd, what, caller);
        return;
    }
    if (!(what & EV_READ)) {
        error_set(&err, ERROR_UNAVAILABLE, "no call came within %d seconds", CALL_TIMEOUT_MS / 1000);
    } else if (wire_read(&caller->wire, &err) && preamble_take(&caller->wire, &call, &err)) {
        if (call.type != MSG_CALL) {
            await_call(caller);
            return;
        }
        if (pass_on(caller, &call, &err))
            return;
    }
    turn_away(caller, &err);
}

/* A real caller speaks at once, so when there are too many it is the oldest that goes. */
static void on_accept(int fd, void *context)
{
    struct port *port = context;
    if (port->caller_count >= port->max_callers)
        caller_free(TAILQ_FIRST(&port->callers));
    struct caller *caller = NEW(struct caller);
    *caller = (struct caller){
        .port = port,
        .wire = wire_of(fd, true),
        .readable = event_new(port->service->loop, fd, EV_READ, on_readable, caller),
        .deadline = clock_steady_ms() + CALL_TIMEOUT_MS,
    };
    TAILQ_INSERT_TAIL(&port->callers, caller, link);
    port->caller_count++;
    await_call(caller);
}

static void *start(struct service *service, struct error *err)
{
    (void)err;
    struct port *port = NEW(struct port);
    port->service = service;
    port->max_callers = MIN(MAX_CALLERS, fd_limit() / 2);
    TAILQ_INIT(&port->callers);
    port->acceptor = acceptor_new(service->loop, SERVICE_PORT_FD, on_accept, port);
    return port;
}

static void release(void *daemon)
{
    struct port *port = daemon;
    while (!TAILQ_EMPTY(&port->callers))
        caller_free(TAILQ_FIRST(&port->callers));
    acceptor_free(port->acceptor);
    free(port);
}

const struct service_hooks port_hooks = {.start = start, .release = release};
