#include "net/net.h"

#include "base/file.h"
#include "base/log.h"
#include "net/acceptor.h"
#include "net/account.h"
#include "net/conn_setup.h"
#include "net/local.h"
#include "net/trust.h"
#include "protocol/transfer_ticket.h"

struct net {
    enum role role;
    char *address;
    struct account account; /* ours or, if we are root, the pool's */
    struct gate gate;
    struct lobby lobby;
    struct credentials credentials;
    struct conn_owner listener;
    struct acceptor *acceptors[2]; /* by enum local_file */
    char *socket_paths[2];
    net_ticket_handler *ticket_handler;
    void *ticket_context;
    acceptor_callback *foreign_handler;
    void *foreign_context;
};

struct net *net_new(struct event_base *loop, const struct config *const *config, enum role role,
                    struct error *err)
{
    struct address address;
    struct account account = account_of_uid(geteuid());
    if (!address_read_own(*config, &address, err) ||
        (!account.uid && !account_of_pool(*config, &account, err)))
        return NULL;
    struct net *net = NEW(struct net);
    *net = (struct net){
        .role = role,
        .address = address_format(&address),
        .account = account,
        .lobby.limit = handshake_stranger_limit(),
        .lobby.pacer = pacer_new(loop),
        .credentials = {.config = config, .user = net->account.name, .is_daemon = true, .gate = &net->gate},
        .listener = {.loop = loop, .gate = &net->gate},
    };
    TAILQ_INIT(&net->lobby.waiting);
    if (gate_init(&net->gate, config, role, address.host, err)) {
        net->gate.pool_uid = account.uid;
        return net;
    }
    net_free(net);
    return NULL;
}

void net_free(struct net *net)
{
    if (!net)
        return;
    conn_free_all(net->listener.loop);
    for (size_t i = 0; i < COUNT_OF(net->acceptors); i++) {
        if (net->acceptors[i])
            (void)unlink(net->socket_paths[i]);
        acceptor_free(net->acceptors[i]);
        free(net->socket_paths[i]);
    }
    pacer_free(net->lobby.pacer);
    gate_release(&net->gate);
    free(net->address);
    free(net);
}

struct pacer *net_pacer(const struct net *net)
{
    return net->lobby.pacer;
}

void net_reconfigure(struct net *net)
{
    conn_review_all(net->listener.loop, gate_reload(&net->gate));
}

bool net_set_pool_revocation(struct net *net, const char *expression, struct error *err)
{
    struct expr *parsed = *expression ? expr_parse(expression, CLASSAD_OLD, err) : NULL;
    if (*expression && !parsed)
        return error_prefix(err, "the manager's SEC_TOKEN_REVOCATION_EXPR");
    expr_unref(net->gate.pool_revocation);
    net->gate.pool_revocation = parsed;
    if (parsed)
        conn_review_all(net->listener.loop, false);
    return true;
}

struct invitations *net_invitations(struct net *net)
{
    return &net->gate.invitations;
}

const char *net_address(const struct net *net)
{
    return net->address;
}

const char *net_account(const struct net *net)
{
    return net->account.name;
}

static struct peer local_peer(const struct net *net, uid_t uid)
{
    bool is_pools_own = uid == 0 || uid == net->account.uid;
    return (struct peer){
        .user = uid == net->account.uid ? net->account.name
                : uid == 0              ? "root"
                                        : NULL,
        .domain = config_string(*net->credentials.config, KNOB_UID_DOMAIN),
        .uid = uid,
        .is_pools_own = is_pools_own,
        .permissions = is_pools_own ? PERMISSIONS_ALL : PERMISSION_BIT(NONE),
    };
}

static void accept_local(struct net *net, int fd, const struct conn_owner *owner)
{
    uid_t uid;
    struct error err;
    if (!local_peer_uid(fd, &uid, &err)) {
        log_warning("%s", err.text);
        fd_release(&fd);
        return;
    }
    struct peer peer = local_peer(net, uid);
    (void)conn_new_local(owner, fd, &peer, true);
}

static void on_client(int fd, void *context)
{
    struct net *net = context;
    accept_local(net, fd, &net->listener);
}

/* The caller is the descriptor that kuntur-port has passed, or else a user agent on this very connection.
 * Either way it starts as a stranger: nothing of this connection's peer carries over. */
static bool on_call(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct net *net = context;
    if (message->type != MSG_CALL)
        return message_unexpected(message, err);
    const char *identity = message->call.ticket_identity;
    AUTO_FD int fd = conn_take_fd(conn);
    if (!*identity) {
        if (fd >= 0 && net->foreign_handler)
            net->foreign_handler(fd_take(&fd), net->foreign_context);
        else if (fd >= 0)
            conn_new_answering(&net->listener, fd_take(&fd), &net->lobby, &net->credentials);
        return true;
    }
    if (!net->ticket_handler || strlen(identity) > TICKET_MAX_IDENTITY)
        return fd >= 0 || error_set(err, ERROR_DENIED, "this daemon does not take that ticket");
    if (fd < 0)
        fd = conn_detach(conn);
    if (fd >= 0)
        net->ticket_handler(fd_take(&fd), identity, net->ticket_context);
    return true;
}

static void on_calls_closed(struct conn *conn, const struct error *why, void *context)
{
    (void)conn, (void)context;
    log_debug("a source of calls has left: %s", why->text);
}

static void on_source_of_calls(int fd, void *context)
{
    static const struct conn_handler handler = {.on_message = on_call, .on_close = on_calls_closed};
    struct net *net = context;
    accept_local(net, fd, &(struct conn_owner){net->listener.loop, &handler, .context = net});
}

static bool listen_on(struct net *net, enum local_file file, acceptor_callback *callback, struct error *err)
{
    net->socket_paths[file] = local_path(*net->credentials.config, net->role, file);
    int fd = local_listen(net->socket_paths[file], err);
    if (fd >= 0)
        net->acceptors[file] = acceptor_new(net->listener.loop, fd, callback, net);
    return fd >= 0;
}

bool net_listen(struct net *net, const struct conn_handler *handler, void *context, struct error *err)
{
    net->listener.handler = handler;
    net->listener.context = context;
    return listen_on(net, LOCAL_CALLS, on_source_of_calls, err) &&
           listen_on(net, LOCAL_CLIENTS, on_client, err);
}

void net_set_first_look(struct net *net, struct conn_first_look first_look)
{
    net->listener.first_look = first_look;
}

void net_accept_tickets(struct net *net, net_ticket_handler *handler, void *context)
{
    net->ticket_handler = handler;
    net->ticket_context = context;
}

void net_accept_foreign(struct net *net, acceptor_callback *handler, void *context)
{
    net->foreign_handler = handler;
    net->foreign_context = context;
}

struct conn *net_dial(struct net *net, const char *address, enum role role,
                      const struct conn_handler *handler, void *context)
{
    const struct config *config = *net->credentials.config;
    struct conn_owner owner = {net->listener.loop, handler, .context = context, .gate = &net->gate};
    struct route route;
    struct error err;
    if (!address_route(config, address, role, &route, &err))
        return conn_new_failed(&owner, &err);
    if (!route.is_local)
        return conn_new_calling(&owner, &route.address, role, &net->credentials);
    int fd = local_dial(config, role, LOCAL_CLIENTS, false, &err);
    if (fd < 0)
        return conn_new_failed(&owner, &err);
    struct peer peer = local_peer(net, net->account.uid);
    return conn_new_local(&owner, fd, &peer, false);
}
