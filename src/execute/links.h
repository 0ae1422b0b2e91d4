/* links.h: the connections to access points, one to each, which carry the claims and renew their leases. */
#pragma once

#include <sys/queue.h>

#include "execute/execute.h"

struct link {
    struct execute *execute;
    char *name, *address;
    struct conn *conn;    /* NULL between attempts */
    bool is_confirmed;    /* the access point has answered on this connection */
    int64_t confirmed_at; /* when we sent the last renewal that it echoed: leases run from then */
    int64_t used_at, dialled_at, pause_ms;
    LIST_HEAD(, claim) claims;
    struct alarm *alarm;
    struct classad *base_slot; /* see claim_traffic.h */
    struct classad *cluster;   /* the last that the connection carried */
    struct alarm *usage;       /* reports those that are owed */
    int64_t usage_sent_at;
};

struct links *links_new(struct execute *execute);
/* Their claims must have ended. */
void links_free(struct links *links);

/* A link that has no claims and no connection is soon freed. */
struct link *links_get(struct links *links, const char *name, const char *address);
/* Does nothing if it has a connection. */
void link_connect(struct link *link);
/* One of its runs owes a report that can wait for others. */
void link_report_usage_soon(struct link *link);
/* Drops the message if it has none. */
void link_send(struct link *link, const struct message *message);
