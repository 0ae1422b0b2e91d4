/* A connection's traffic, and its end.
 *
 * It has four events. "turn" does all that follows from a conn_ call, so callbacks and freeing
 * happen only at the top of the stack: activated, it runs at the end of this turn of the loop, and as a timer
 * of zero it runs after the other connections have had theirs. The kernel hears of a change only when a write
 * blocks. */
#include "net/conn.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "net/conn_state.h"
#include "net/errand.h"
#include "net/trust.h"

enum {
    MESSAGES_PER_TURN = 128,
    LINGER_MS = 5000,
    /* Bounds on the memory that a peer can hold which never reads its answers. */
    CLIENT_MAX_BACKLOG = 4 * MESSAGE_MAX_BYTES,
    MEMBER_MAX_BACKLOG = 64 * MESSAGE_MAX_BYTES,
};

static void on_readable(int fd, short what, void *context);
static void on_turn(int fd, short what, void *context);
static void on_clock(int fd, short what, void *context);

static void conn_free(struct conn *conn)
{
    conn_leave_lobby(conn);
    pacer_withdraw(conn->pacer, &conn->reading);
    conn_forget_peer(conn);
    struct event *events[] = {conn->readable, conn->writable, conn->turn, conn->clock};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i])
            event_free(events[i]);
    handshake_free(conn->handshake);
    wire_release(&conn->wire);
    fd_release(&conn->errand_fd);
    free(conn->failure);
    free(conn);
}

void conn_request_turn(struct conn *conn)
{
    if (conn->turn_is_due)
        return;
    conn->turn_is_due = true;
    if (conn->yields)
        event_add(conn->turn, &(struct timeval){0});
    else
        event_active(conn->turn, EV_TIMEOUT, 0);
}

void conn_set_clock(struct conn *conn, int64_t ms)
{
    if (!conn->clock)
        conn->clock = evtimer_new(conn->loop, on_clock, conn);
    struct timeval after = timeval_of_ms(ms);
    event_add(conn->clock, &after);
}

void conn_watch(struct conn *conn, int fd)
{
    conn->readable = event_new(conn->loop, fd, EV_READ | EV_PERSIST, on_readable, conn);
    if (!conn->is_paused || conn->state < CONN_OPEN)
        event_add(conn->readable, NULL);
}

void conn_fail_later(struct conn *conn, const struct error *why)
{
    if (!conn->failure)
        conn->failure = xmemdup(why, sizeof *why);
    conn_request_turn(conn);
}

static void start_ending(struct conn *conn)
{
    conn->state = CONN_ENDING;
    conn_leave_lobby(conn);
    pacer_withdraw(conn->pacer, &conn->reading);
    if (conn->readable)
        event_del(conn->readable);
    if (!conn->wire.tls)
        buffer_release(&conn->wire.unsealed);
    conn_set_clock(conn, LINGER_MS);
    conn_request_turn(conn);
}

/* The owner of an accepted connection has not heard of it before it is open. */
void conn_end(struct conn *conn, const struct error *why)
{
    bool is_known = !conn->is_accepted || conn->state == CONN_OPEN;
    const struct conn_handler *handler = TAKE(conn->handler);
    start_ending(conn);
    if (handler && is_known)
        handler->on_close(conn, why, conn->context);
    else if (handler)
        log_warning("refused a connection from %s: %s", conn->peer.address, why->text);
}

/* Returns false if the connection has been freed. */
static bool flush(struct conn *conn)
{
    struct error ignored;
    if (conn->wire.fd >= 0 && (conn->cannot_write || !wire_write(&conn->wire, &ignored))) {
        conn->cannot_write = true;
        wire_drop_output(&conn->wire);
        (void)shutdown(conn->wire.fd, SHUT_RD);
    }
    conn->is_blocked = conn->wire.fd >= 0 && wire_is_blocked(&conn->wire);
    if (conn->is_blocked) {
        if (!conn->writable)
            conn->writable = event_new(conn->loop, conn->wire.fd, EV_WRITE, on_turn, conn);
        event_add(conn->writable, NULL);
    } else if (conn->state == CONN_ENDING) {
        conn_free(conn);
        return false;
    }
    return true;
}

static bool is_answered_for_owner(struct conn *conn, const struct message *message)
{
    const struct conn_first_look *look = &conn->listener.first_look;
    return (conn->is_accepted && conn->gate && gate_serve(conn->gate, conn, message)) ||
           (look->answer && look->answer(conn, message, look->context));
}

static bool dispatch(struct conn *conn, struct bytes encoded, struct error *err)
{
    enum message_type type;
    struct message message;
    if (!message_peek_type(encoded, &type, err) ||
        !peer_check_permission(&conn->peer, message_permission(type), message_name(type), err) ||
        !message_decode(encoded, &message, err))
        return false;
    bool accepted = true, was_rationed = attr_ration(message_permission(type) == PERMISSION_READ);
    if (type == MSG_HEARTBEAT)
        conn->silence_limit_ms = heartbeat_silence_limit_ms(&message.heartbeat);
    else if (type == MSG_VOUCH && conn->is_accepted && conn->gate)
        accepted = conn_reopen_for(conn, &message.vouch, err);
    else if (!is_answered_for_owner(conn, &message))
        accepted = conn->handler->on_message(conn, &message, conn->context, err);
    (void)attr_ration(was_rationed);
    message_release(&message);
    fd_release(&conn->wire.message_fd);
    return accepted;
}

static bool deliver_some(struct conn *conn, struct error *err)
{
    unsigned held = conn->peer.permissions;
    size_t max_backlog = held & PERMISSION_BIT(DAEMON)      ? SIZE_MAX
                         : held & PERMISSION_BIT(ADVERTISE) ? MEMBER_MAX_BACKLOG
                                                            : CLIENT_MAX_BACKLOG;
    conn->has_more = false;
    for (int count = 0; conn->state == CONN_OPEN && !conn->is_paused; count++) {
        struct bytes encoded;
        if (!wire_peek(&conn->wire, message_limit_for(held), &encoded, err))
            return false;
        if (!encoded.data)
            break;
        if (count == MESSAGES_PER_TURN) {
            conn->has_more = true;
            break;
        }
        if (conn_backlog(conn) > max_backlog)
            return error_set(err, ERROR_LIMIT, "the answers are not being read: the limit is %zu bytes",
                             max_backlog);
        wire_advance(&conn->wire);
        if (!dispatch(conn, encoded, err))
            return false;
    }
    return true;
}

static void deliver(struct conn *conn)
{
    struct error err;
    if (!deliver_some(conn, &err)) {
        if (err.kind == ERROR_DENIED && conn->is_accepted)
            log_warning("%s: %s", conn->peer.address, err.text);
        conn_send(conn, MSG_FAILURE_OF(&err));
        conn_end(conn, &err);
    }
    wire_trim(&conn->wire);
}

static void beat(struct conn *conn)
{
    struct error ignored;
    if (!conn->is_blocked && !conn->has_spoken) {
        (void)wire_put(&conn->wire, MSG(heartbeat, .interval_ms = (uint64_t)conn->beat_ms), -1, &ignored);
        conn_request_turn(conn);
    }
    conn->has_spoken = false;
    conn_set_clock(conn, conn->beat_ms);
}

static void become_open(struct conn *conn)
{
    conn->peer.permissions = conn_judge(conn);
    conn->state = CONN_OPEN;
    if (!(conn->peer.permissions & PERMISSION_BIT(ADVERTISE)) && !conn->reading.is_waiting)
        conn->pacer = NULL;
    if (conn->is_paused)
        event_del(conn->readable);
    if (!conn->peer.is_local)
        beat(conn);
    if (conn->is_vouched_for)
        (void)gate_serve(conn->gate, conn, MSG(ping));
    if (conn->handler && conn->handler->on_open)
        conn->handler->on_open(conn, conn->context);
    if (!conn->handler)
        start_ending(conn);
}

static bool finish_errand(struct conn *conn, struct error *err)
{
    struct errand_result result;
    event_free(TAKE(conn->readable));
    if (!errand_finish(fd_take(&conn->errand_fd), &result, err))
        return false;
    conn->state = CONN_PROVED;
    if (conn->peer.is_local) {
        conn->peer.user = TAKE(result.names);
    } else if (!conn->handshake) {
        strings_split(&conn->hosts, result.names, " ");
    } else {
        conn->wire.fd = result.fd;
        conn->state = CONN_SHAKING;
        conn_set_clock(conn, HANDSHAKE_TIMEOUT_MS);
    }
    free(result.names);
    conn_watch(conn, conn->wire.fd);
    return true;
}

static bool receive(struct conn *conn, struct error *err)
{
    if (conn->state == CONN_LOOKING_UP)
        return finish_errand(conn, err);
    if (!wire_read(&conn->wire, err))
        return false;
    conn->silence_ms = 0;
    if (conn->state != CONN_SHAKING)
        return true;
    if (!handshake_step(conn->handshake, err))
        return false;
    if (conn->wire.tls)
        conn_know_peer(conn);
    return true;
}

static void read_input(struct conn *conn)
{
    struct error err;
    if (conn->has_more || conn->state == CONN_PROVED)
        return; /* a turn is due, which comes first */
    if (!receive(conn, &err))
        conn_end(conn, &err);
    if (conn->state == CONN_OPEN)
        deliver(conn);
    if (conn->state != CONN_OPEN || conn->has_more)
        conn_request_turn(conn);
}

static void read_when_paced(void *context)
{
    struct conn *conn = context;
    if (conn->is_paused && conn->state == CONN_OPEN)
        return;
    event_add(conn->readable, NULL);
    read_input(conn);
}

static void on_readable(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct conn *conn = context;
    if (!conn->pacer) {
        read_input(conn);
        return;
    }
    if (pacer_is_busy(conn->pacer))
        event_del(conn->readable);
    pacer_run(conn->pacer, &conn->reading);
}

static void on_turn(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct conn *conn = context;
    event_del(conn->turn);
    conn->turn_is_due = true; /* what the callbacks send now leaves below */
    if (conn->failure && conn->state != CONN_ENDING)
        conn_end(conn, conn->failure);
    if (conn->state == CONN_PROVED) {
        become_open(conn);
        conn->has_more = true;
    }
    if (conn->state == CONN_OPEN && conn->has_more)
        deliver(conn);
    if (!flush(conn))
        return;
    conn->turn_is_due = false;
    conn->yields = true;
    if (conn->state == CONN_OPEN && conn->has_sent && !conn->is_blocked && !conn->cannot_write) {
        conn->has_sent = false;
        if (conn->handler->on_drained)
            conn->handler->on_drained(conn, conn->context);
    }
    if (conn->state != CONN_ENDING && (conn->has_more || conn->failure))
        conn_request_turn(conn);
    conn->yields = false;
    wire_trim(&conn->wire);
}

/* Silence is counted in ticks rather than read off the clock, so that a stall of our own condemns nobody. */
static void on_clock(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct conn *conn = context;
    if (conn->state == CONN_ENDING) {
        conn_free(conn);
        return;
    }
    struct error err;
    if (conn->state == CONN_OPEN && conn->token.claims && !gate_check_token(conn->gate, &conn->token, &err)) {
        conn_dismiss(conn, &err);
        return;
    }
    conn->silence_ms = conn->is_paused || conn->reading.is_waiting ? 0 : conn->silence_ms + conn->beat_ms;
    if (conn->state < CONN_PROVED)
        error_set(&err, ERROR_UNAVAILABLE, "no handshake with %s within %d seconds", conn->peer.address,
                  HANDSHAKE_TIMEOUT_MS / 1000);
    else if (conn->silence_limit_ms && conn->silence_ms - conn->beat_ms >= conn->silence_limit_ms)
        error_set(&err, ERROR_UNAVAILABLE, "%s has been silent for %lld seconds", conn->peer.address,
                  (long long)conn->silence_limit_ms / 1000);
    else {
        beat(conn);
        return;
    }
    err.os_errno = ETIMEDOUT;
    wire_drop_output(&conn->wire);
    conn_end(conn, &err);
}

struct conn *conn_new(const struct conn_owner *owner, int fd, bool is_remote)
{
    struct conn *conn = NEW(struct conn);
    *conn = (struct conn){
        .loop = owner->loop,
        .handler = owner->handler,
        .context = owner->context,
        .gate = owner->gate,
        .listener = *owner,
        .wire = wire_of(fd, is_remote),
        .errand_fd = -1,
        .reading = {.work = read_when_paced, .context = conn},
        .turn = evtimer_new(owner->loop, on_turn, conn),
    };
    return conn;
}

void conn_await_errand(struct conn *conn, int fd, const struct error *err)
{
    conn->state = CONN_LOOKING_UP;
    conn->errand_fd = fd;
    if (fd >= 0)
        conn_watch(conn, fd);
    else
        conn_fail_later(conn, err);
}

void conn_set_handler(struct conn *conn, const struct conn_handler *handler, void *context)
{
    conn->handler = conn->handler ? handler : NULL;
    conn->context = context;
}

const struct peer *conn_peer(const struct conn *conn)
{
    return &conn->peer;
}

void conn_send_with_fd(struct conn *conn, const struct message *message, int fd)
{
    struct error err;
    if (conn->state == CONN_ENDING || conn->failure) {
        fd_release(&fd);
        return;
    }
    if (!wire_put(&conn->wire, message, fd, &err)) {
        conn_fail_later(conn, &err);
        (void)wire_put(&conn->wire, MSG_FAILURE_OF(&err), -1, &err);
    }
    conn->has_sent = true;
    conn->has_spoken = conn->state == CONN_OPEN;
    if (!conn->is_blocked)
        conn_request_turn(conn);
}

void conn_send(struct conn *conn, const struct message *message)
{
    conn_send_with_fd(conn, message, -1);
}

int conn_take_fd(struct conn *conn)
{
    return fd_take(&conn->wire.message_fd);
}

size_t conn_backlog(const struct conn *conn)
{
    return wire_backlog(&conn->wire);
}

void conn_pause(struct conn *conn, bool paused)
{
    bool changes = conn->is_paused != paused && conn->state == CONN_OPEN;
    conn->is_paused = paused;
    if (changes && paused) {
        event_del(conn->readable);
    } else if (changes) {
        event_add(conn->readable, NULL);
        conn->has_more = true;
        conn_request_turn(conn);
    }
}

void conn_close(struct conn *conn)
{
    if (!conn || !conn->handler)
        return;
    conn->handler = NULL;
    /* Messages that wait for a handshake are given that long; become_open then ends it. */
    if (conn->state >= CONN_PROVED || !conn->wire.unsealed.size)
        start_ending(conn);
}

int conn_detach(struct conn *conn)
{
    conn_close(conn);
    return fcntl(conn->wire.fd, F_DUPFD_CLOEXEC, 0);
}

static int collect(const struct event_base *loop, const struct event *event, void *list)
{
    (void)loop;
    event_callback_fn callback = event_get_callback(event);
    if (callback != on_readable && callback != on_turn && callback != on_clock)
        return 0;
    struct conn *conn = event_get_callback_arg(event);
    const struct event *events[] = {conn->turn, conn->writable, conn->readable, conn->clock};
    size_t first = 0; /* each connection is listed once, by the first of its events that the loop has */
    while (events[first] != event &&
           !(events[first] && event_pending(events[first], EV_READ | EV_WRITE | EV_TIMEOUT, NULL)))
        first++;
    if (events[first] == event)
        VEC_PUSH((struct conn_list *)list, conn);
    return 0;
}

struct conn_list conn_list_all(struct event_base *loop)
{
    struct conn_list list = {0};
    (void)event_base_foreach_event(loop, collect, &list);
    return list;
}

bool conn_any_sending(struct event_base *loop)
{
    struct conn_list list = conn_list_all(loop);
    bool sending = false;
    VEC_FOREACH (conn, &list)
        sending = sending || ((*conn)->state >= CONN_PROVED && conn_backlog(*conn));
    VEC_RELEASE(&list);
    return sending;
}

void conn_free_all(struct event_base *loop)
{
    struct conn_list list = conn_list_all(loop);
    VEC_FOREACH (conn, &list)
        conn_free(*conn);
    VEC_RELEASE(&list);
}
