/* net.h: a daemon's place in the pool: its credentials, the connections that it accepts and those that it
 * dials.
 *
 * The daemons of one master meet through Unix sockets in $(RUN); all else is TLS 1.3 through the host's one
 * port. An address is HTCondor's "<host:port>", or a bare "host[:port]".
 */
#pragma once

#include "config/config.h"
#include "net/acceptor.h"
#include "net/conn.h"
#include "net/invitation.h"

struct net;

/* "config" is where the daemon keeps its present configuration. The master must have published the address.
 */
struct net *net_new(struct event_base *loop, const struct config *const *config, enum role role,
                    struct error *err);
/* Also frees every connection that is left in the loop, with no callbacks. */
void net_free(struct net *net);

/* Both judge the open connections anew: after the configuration has been replaced, and with the manager's
 * SEC_TOKEN_REVOCATION_EXPR. */
void net_reconfigure(struct net *net);
bool net_set_pool_revocation(struct net *net, const char *expression, struct error *err);
/* Callers who hold one of these are let in, with no permissions. */
struct invitations *net_invitations(struct net *net);

/* This host's address, as others dial it. */
const char *net_address(const struct net *net);

/* The name of the account that the daemon runs as. */
const char *net_account(const struct net *net);

/* Accepts this daemon's connections, local and remote alike. */
bool net_listen(struct net *net, const struct conn_handler *handler, void *context, struct error *err);
void net_set_first_look(struct net *net, struct conn_first_look first_look);

/* A connection from a user agent, of which only the identity on its ticket has been read. Takes the
 * descriptor. */
typedef void net_ticket_handler(int fd, const char *identity, void *context);
void net_accept_tickets(struct net *net, net_ticket_handler *handler, void *context);

/* For a daemon whose callers speak another protocol: what comes through the port, with nothing read. */
void net_accept_foreign(struct net *net, acceptor_callback *handler, void *context);

/* Never fails at once: a failure comes as on_close. */
struct conn *net_dial(struct net *net, const char *address, enum role role,
                      const struct conn_handler *handler, void *context);

/* That of the daemons that have called, for other work on their behalf. */
struct pacer *net_pacer(const struct net *net);
