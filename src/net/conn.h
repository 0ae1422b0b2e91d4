/* conn.h: a connection in an event loop. Nothing here blocks, name look-ups included.
 *
 * Messages sent during one turn of the loop leave in one write. Callbacks never run inside a conn_ call.
 * A connection between hosts whose peer falls silent, even with the socket open, is closed.
 */
#pragma once

#include "net/peer.h"
#include "protocol/message.h"

struct conn;
struct event_base;

/* Only on_message and on_close are required. */
struct conn_handler {
    /* Both ends are authenticated. For an accepted connection this is the first call: set its context here.
     */
    void (*on_open)(struct conn *conn, void *context);
    /* The peer holds the permission that the message needs. Returning false sends the error and then closes.
     */
    bool (*on_message)(struct conn *conn, const struct message *message, void *context, struct error *err);
    /* Everything that was waiting has gone to the kernel. */
    void (*on_drained)(struct conn *conn, void *context);
    /* The last call, also when dialling fails. The connection is freed afterwards. */
    void (*on_close)(struct conn *conn, const struct error *why, void *context);
};

/* Sees each message of an accepted connection before its handler does. Returns whether it has answered it. */
struct conn_first_look {
    bool (*answer)(struct conn *conn, const struct message *message, void *context);
    void *context;
};

/* Takes a Unix socket whose other end is trusted with everything: a parent's or a child's. */
struct conn *conn_adopt(struct event_base *loop, int fd, const struct conn_handler *handler, void *context);

/* Lets a listener hand a connection to the module that serves it. */
void conn_set_handler(struct conn *conn, const struct conn_handler *handler, void *context);
const struct peer *conn_peer(const struct conn *conn);

/* Allowed before the connection is open. A failure shows later, as on_close. */
void conn_send(struct conn *conn, const struct message *message);
/* Unix sockets only. Takes the descriptor. */
void conn_send_with_fd(struct conn *conn, const struct message *message, int fd);
/* During on_message: the descriptor that came with the message, or -1. One that is not taken is closed. */
int conn_take_fd(struct conn *conn);

/* Bytes that the kernel has not taken yet. */
size_t conn_backlog(const struct conn *conn);
/* While paused, no message is delivered; a closed peer may go unnoticed. */
void conn_pause(struct conn *conn, bool paused);

/* No callback follows. What was sent still leaves, if the peer takes it soon. Safe inside a callback. */
void conn_close(struct conn *conn);
