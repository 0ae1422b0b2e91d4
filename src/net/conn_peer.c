/* Who is at the other end of a connection, and what it may do: at first, and after a reconfiguration. */
#include <event2/event.h>

#include "base/log.h"
#include "net/conn_state.h"
#include "net/errand.h"
#include "net/keyring.h"
#include "net/trust.h"

void conn_forget_peer(struct conn *conn)
{
    token_release(&conn->token);
    strings_release(&conn->hosts);
    free((char *)conn->peer.user);
    free((char *)conn->peer.domain);
    free((char *)conn->peer.address);
    free((char *)conn->peer.invitation);
}

/* A daemon that we called has proved that it can check our token, and so holds the signing key. What is left
 * to decide is whether it may hand out our slots. */
unsigned conn_judge(const struct conn *conn)
{
    if (!conn->gate || (!conn->is_accepted && conn->peer.is_local))
        return conn->peer.permissions;
    unsigned granted = gate_permissions(conn->gate, &conn->peer, &conn->hosts);
    return conn->is_accepted ? granted : granted | (PERMISSIONS_ALL & ~PERMISSION_BIT(NEGOTIATOR));
}

void conn_dismiss(struct conn *conn, const struct error *why)
{
    log_warning("ending the connection with %s@%s at %s: %s", conn->peer.user, conn->peer.domain,
                conn->peer.address, why->text);
    conn_send(conn, MSG_FAILURE_OF(why));
    conn_fail_later(conn, why);
    conn->peer.permissions = PERMISSION_BIT(NONE);
}

static void name_by_token(struct conn *conn, const char *invitation)
{
    conn->peer.invitation = invitation ? xstrdup(invitation) : NULL;
    conn->peer.user = xstrdup(invitation ? "invited" : conn->token.user);
    conn->peer.scope = conn->token.scope;
    conn->peer.machine = conn->token.machine;
    conn->peer.serves = conn->token.serves;
}

static void place_peer(struct conn *conn, const char *address)
{
    conn->peer.is_pools_own = !conn->is_accepted || conn->token.holds_key;
    conn->peer.domain = xstrdup(conn->token.has_domain ? conn->token.domain
                                                       : config_string(*conn->gate->config, KNOB_UID_DOMAIN));
    conn->state = CONN_PROVED;

    const struct strings *candidates = rules_host_names(conn->gate->rules);
    strings_add(&conn->hosts, address);
    if (candidates->count) {
        struct error err;
        event_free(TAKE(conn->readable));
        conn_await_errand(conn, errand_name_host(address, candidates, &err), &err);
    }
}

void conn_know_peer(struct conn *conn)
{
    if (conn->is_accepted) {
        conn->token = handshake_take_token(conn->handshake);
        name_by_token(conn, handshake_invitation(conn->handshake));
    }
    handshake_free(TAKE(conn->handshake));
    conn_leave_lobby(conn);
    AUTO_FREE char *address = address_of_peer(conn->wire.fd);
    place_peer(conn, address);
}

/* To its owner, the gateway's connection ends and the caller's begins, so nothing of the first carries over.
 */
bool conn_reopen_for(struct conn *conn, const struct msg_vouch *vouch, struct error *err)
{
    const struct config *config = *conn->gate->config;
    AUTO_TOKEN struct token token = {0};
    if (!gate_check_vouch(conn->gate, &conn->peer, vouch, &token, err))
        return false;
    error_set(err, ERROR_UNAVAILABLE, "it speaks for another now");
    conn->handler->on_close(conn, err, conn->context);
    conn->handler = conn->listener.handler;
    conn->context = conn->listener.context;
    AUTO_FREE char *address = xstrdup(*vouch->address ? vouch->address : conn->peer.address);
    conn_forget_peer(conn);
    conn->is_vouched_for = true;
    conn->wire.accepts_fds = false;
    conn->state = CONN_PROVED;
    if (token.claims) {
        conn->token = token;
        token = (struct token){0};
        conn->peer = (struct peer){.address = xstrdup(address), .uid = (uid_t)-1};
        conn->beat_ms = conn_beat_interval_ms(config);
        conn_set_clock(conn, HANDSHAKE_TIMEOUT_MS);
        name_by_token(conn, NULL);
        place_peer(conn, address);
    } else {
        conn->peer = (struct peer){.user = xstrdup(vouch->account),
                                   .domain = xstrdup(config_string(config, KNOB_UID_DOMAIN)),
                                   .address = xstrdup(THIS_HOST),
                                   .is_local = true,
                                   .is_pools_own = !vouch->uid || vouch->uid == conn->gate->pool_uid,
                                   .uid = (uid_t)vouch->uid};
    }
    conn->has_more = conn->state == CONN_PROVED;
    return true;
}

/* The key may have been removed or replaced. */
static bool check_token_again(const struct conn *conn, struct error *err)
{
    AUTO_TOKEN struct token again = {0};
    struct bytes claims = bytes_of_text(conn->token.claims);
    if (!keyring_complete(*conn->gate->config, claims, &again, err) ||
        !gate_check_token(conn->gate, &again, err))
        return false;
    return memcmp(&again.signature, &conn->token.signature, sizeof again.signature) == 0 ||
           error_set(err, ERROR_DENIED, "the key that signed the token has been replaced");
}

static bool review(struct conn *conn, bool names_changed, struct error *err)
{
    if (conn->token.claims && !check_token_again(conn, err))
        return false;
    if (names_changed && !conn->peer.is_local)
        return error_set(err, ERROR_UNAVAILABLE, "ALLOW_* or DENY_* names further hosts now; connect again");
    if (conn->state != CONN_OPEN)
        return true;
    unsigned held = conn_judge(conn);
    if (conn->peer.permissions & ~held)
        return error_set(err, ERROR_DENIED, "ALLOW_* or DENY_* has changed, and taken a permission away");
    conn->peer.permissions = held;
    return true;
}

void conn_review_all(struct event_base *loop, bool names_changed)
{
    struct conn_list list = conn_list_all(loop);
    VEC_FOREACH (each, &list) {
        struct conn *conn = *each;
        struct error err;
        if (conn->gate && conn->peer.domain && conn->peer.user && conn->state != CONN_ENDING &&
            !conn->failure && !review(conn, names_changed, &err))
            conn_dismiss(conn, &err);
    }
    VEC_RELEASE(&list);
}
