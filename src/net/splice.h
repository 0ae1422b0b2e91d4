/* splice.h: joins two connections into one stream. Parcels and failures pass both ways, and a side that
 * is not read holds the other back. When one side ends, the other is closed once it has been sent the rest.
 */
#pragma once

#include <sys/queue.h>

#include "net/conn.h"

/* Zeroed is empty. */
LIST_HEAD(splices, splice);

/* Takes both connections. */
void splice_join(struct splices *splices, struct conn *one, struct conn *other);
/* The other side is a new socket, whose far end is sent to an agent with this message. Takes the connection
 * only if it succeeds. */
bool splice_to_agent(struct splices *splices, struct event_base *loop, struct conn *conn, struct conn *agent,
                     const struct message *order, struct error *err);
void splices_close(struct splices *splices);
