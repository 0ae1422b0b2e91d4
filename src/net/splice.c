#include "net/splice.h"

#include <sys/socket.h>

#include "protocol/parcel.h"

struct splice {
    struct conn *sides[2]; /* NULL once it has ended */
    LIST_ENTRY(splice) link;
};

static void splice_free(struct splice *splice)
{
    conn_close(splice->sides[0]);
    conn_close(splice->sides[1]);
    LIST_REMOVE(splice, link);
    free(splice);
}

static struct conn *opposite(const struct splice *splice, const struct conn *conn)
{
    return splice->sides[conn == splice->sides[0]];
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    if (message->type != MSG_PARCEL && message->type != MSG_FAILURE)
        return message_unexpected(message, err);
    struct conn *other = opposite(context, conn);
    if (other) {
        conn_send(other, message);
        conn_pause(conn, conn_backlog(other) > STREAM_HELD_BYTES);
    }
    return true;
}

static void on_drained(struct conn *conn, void *context)
{
    struct conn *other = opposite(context, conn);
    if (other)
        conn_pause(other, false);
    else
        splice_free(context);
}

/* Sending the reason also makes sure that on_drained will come. */
static void on_close(struct conn *conn, const struct error *why, void *context)
{
    struct splice *splice = context;
    struct conn *other = opposite(splice, conn);
    splice->sides[conn == splice->sides[1]] = NULL;
    if (!other) {
        splice_free(splice);
        return;
    }
    conn_pause(other, false);
    conn_send(other, MSG_FAILURE_OF(why));
}

static const struct conn_handler handler = {
    .on_message = on_message, .on_drained = on_drained, .on_close = on_close};

void splice_join(struct splices *splices, struct conn *one, struct conn *other)
{
    struct splice *splice = NEW(struct splice);
    *splice = (struct splice){.sides = {one, other}};
    LIST_INSERT_HEAD(splices, splice, link);
    conn_set_handler(one, &handler, splice);
    conn_set_handler(other, &handler, splice);
}

bool splice_to_agent(struct splices *splices, struct event_base *loop, struct conn *conn, struct conn *agent,
                     const struct message *order, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot create a socket");
    conn_send_with_fd(agent, order, ends[1]);
    splice_join(splices, conn, conn_adopt(loop, ends[0], &handler, NULL));
    return true;
}

void splices_close(struct splices *splices)
{
    for (struct splice *splice = LIST_FIRST(splices), *next = NULL; splice; splice = next) {
        next = LIST_NEXT(splice, link);
        splice_free(splice);
    }
}
