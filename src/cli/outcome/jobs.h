/* jobs.h: the jobs of one cluster, wherever they are by now, and how they ended. */
#pragma once

#include "cli/options/option_table.h"
#include "client/job_end.h"
#include "client/jobs.h"

/* Takes an operand as the one cluster or job that a command is about. */
bool jobs_take_operand(const char *typed, struct job_id *id, struct error *err);

/* Over a connection of its own. "pool" and "name" are as for client_open_access. */
bool jobs_remove(const struct config *config, const char *pool, const char *name, struct job_id id,
                 const char *reason, struct error *err);
/* Visits each job once, from the queue or from history. It is an error if there is none. */
bool jobs_visit(struct channel *channel, struct job_id id, const char *projection, classad_visitor *visit,
                void *context, struct error *err);
/* Whether a cluster that the query selects has jobs that are yet to join the queue. */
bool jobs_are_to_come(struct channel *channel, struct msg_query query, bool *are_to_come, struct error *err);
