/* dag_selection.h: makes the id of a DAG stand for all the jobs below it too. */
#pragma once

#include "client/client.h"

/* If the query's targets name a DAG, they become part of a constraint, which "storage" holds. Other queries
 * stay as they are, since a look-up by id is far quicker than a constraint. */
bool dag_selection_widen(struct channel *channel, struct msg_query *query, struct buffer *storage,
                         struct error *err);
