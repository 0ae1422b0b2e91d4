/* listing.h: the answer to one query of the pool, sent in steps, and only as fast as its client reads. */
#pragma once

#include "manager/manager.h"
#include "net/conn.h"

struct listing;

/* It carries on by itself. Free it before the connection goes. */
struct listing *listing_start(struct manager *manager, struct conn *conn, const struct msg_query *query,
                              struct error *err);
void listing_free(struct listing *listing);

bool listing_is_finished(const struct listing *listing);
/* The connection has room again. */
void listing_resume(struct listing *listing);
