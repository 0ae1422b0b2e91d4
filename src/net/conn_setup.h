/* conn_setup.h: how connections come to be, and how a process ends them all. For net.c and the service layer.
 */
#pragma once

#include <sys/queue.h>

#include "net/address.h"
#include "net/conn.h"
#include "net/handshake.h"
#include "net/pacer.h"

struct conn_owner {
    struct event_base *loop;
    const struct conn_handler *handler;
    void *context;
    struct conn_first_look first_look; /* may be zero */
    const struct gate *gate;           /* decides the peer's permissions; with NULL they are as given */
};

/* The callers who have yet to prove who they are. A real one is quick, so at the limit the oldest goes. */
struct lobby {
    TAILQ_HEAD(, conn) waiting;
    size_t count, limit;
    struct pacer *pacer; /* for them, and for those who prove to be the pool's daemons */
};

/* A Unix socket whose peer is known. With no user in "peer", the name of its uid is looked up first. */
struct conn *conn_new_local(const struct conn_owner *owner, int fd, const struct peer *peer,
                            bool is_accepted);
struct conn *conn_new_calling(const struct conn_owner *owner, const struct address *address, enum role role,
                              const struct credentials *credentials);
/* A TCP socket whose call has been read. */
void conn_new_answering(const struct conn_owner *owner, int fd, struct lobby *lobby,
                        const struct credentials *credentials);
/* One that only reports the error. */
struct conn *conn_new_failed(const struct conn_owner *owner, const struct error *why);

/* Closes the connection as conn_close does, but for a copy of its socket, which the caller owns. */
int conn_detach(struct conn *conn);

/* Judges the loop's connections by their gate as it is now, and ends those that it would not let in or that
 * lose a permission. With "names_changed" it ends all between hosts: their names must be looked up again. */
void conn_review_all(struct event_base *loop, bool names_changed);
/* Whether any open connection of the loop has something left to send. */
bool conn_any_sending(struct event_base *loop);
/* Frees the loop's connections that are left, with no callbacks. */
void conn_free_all(struct event_base *loop);
