/* The ways in which a connection begins. */
#include "net/conn_setup.h"

#include <unistd.h>

#include "net/conn_state.h"
#include "net/errand.h"
#include "net/trust.h"

int64_t conn_beat_interval_ms(const struct config *config)
{
    return 1000 * MIN(MAX(config_int(config, KNOB_NETWORK_HEARTBEAT_INTERVAL), 1), 3600);
}

struct conn *conn_new_local(const struct conn_owner *owner, int fd, const struct peer *peer, bool is_accepted)
{
    struct conn *conn = conn_new(owner, fd, false);
    conn->is_accepted = is_accepted;
    conn->wire.accepts_fds = peer->permissions & PERMISSION_BIT(DAEMON);
    conn->peer = *peer;
    conn->peer.domain = xstrdup(peer->domain);
    conn->peer.address = xstrdup(THIS_HOST);
    conn->peer.is_local = true;
    if (!peer->user) {
        struct error err;
        conn_await_errand(conn, errand_name_user(peer->uid, &err), &err);
        return conn;
    }
    conn->peer.user = xstrdup(peer->user);
    conn->state = CONN_PROVED;
    conn_watch(conn, fd);
    conn_request_turn(conn);
    return conn;
}

struct conn *conn_adopt(struct event_base *loop, int fd, const struct conn_handler *handler, void *context)
{
    struct peer peer = {.user = "", .domain = "", .uid = geteuid(), .permissions = PERMISSIONS_ALL};
    return conn_new_local(&(struct conn_owner){loop, handler, .context = context}, fd, &peer, false);
}

static struct conn *conn_new_remote(const struct conn_owner *owner, int fd,
                                    const struct credentials *credentials)
{
    struct conn *conn = conn_new(owner, fd, true);
    conn->peer.uid = (uid_t)-1;
    conn->beat_ms = conn_beat_interval_ms(*credentials->config);
    return conn;
}

struct conn *conn_new_calling(const struct conn_owner *owner, const struct address *address, enum role role,
                              const struct credentials *credentials)
{
    struct conn *conn = conn_new_remote(owner, -1, credentials);
    struct error err;
    conn->peer.address = address_format(address);
    conn->peer.user = xstrdup(credentials->user);
    conn->handshake = handshake_call(&conn->wire, role, credentials);
    conn->silence_limit_ms = HANDSHAKE_TIMEOUT_MS; /* until the first heartbeat, which is due at once */
    conn_await_errand(conn, errand_connect(address, &err), &err);
    return conn;
}

void conn_leave_lobby(struct conn *conn)
{
    if (!conn->lobby)
        return;
    TAILQ_REMOVE(&conn->lobby->waiting, conn, in_lobby);
    TAKE(conn->lobby)->count--;
}

void conn_new_answering(const struct conn_owner *owner, int fd, struct lobby *lobby,
                        const struct credentials *credentials)
{
    if (lobby->count >= lobby->limit) {
        struct error err;
        error_set(&err, ERROR_LIMIT, "it is the slowest of %zu callers who have not authenticated",
                  lobby->count);
        conn_end(TAILQ_FIRST(&lobby->waiting), &err);
    }
    struct conn *conn = conn_new_remote(owner, fd, credentials);
    conn->lobby = lobby;
    conn->pacer = lobby->pacer;

    lobby->count++;
    TAILQ_INSERT_TAIL(&lobby->waiting, conn, in_lobby);
    conn->is_accepted = true;
    conn->peer.address = address_of_peer(fd);
    conn->handshake = handshake_answer(&conn->wire, conn->gate->role, credentials);
    conn->state = CONN_SHAKING;
    conn_set_clock(conn, HANDSHAKE_TIMEOUT_MS);
    conn_watch(conn, fd);
    conn_request_turn(conn);
}

/* It yields, so that an owner who dials again from on_close cannot hold the loop. */
struct conn *conn_new_failed(const struct conn_owner *owner, const struct error *why)
{
    struct conn *conn = conn_new(owner, -1, false);
    conn->peer.address = xstrdup(THIS_HOST);
    conn->yields = true;
    conn_fail_later(conn, why);
    return conn;
}
