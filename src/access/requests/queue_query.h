/* queue_query.h: answers queries about the queue, no faster than the client reads. */
#pragma once

#include "access/clients.h"

bool queue_query_start(struct client *client, const struct msg_query *query, struct error *err);
