/* agents.h: the user agents that fill sandboxes and send their output home. */
#pragma once

#include "execute/jobs/run.h"

struct agents *agents_new(struct execute *execute);
void agents_free(struct agents *agents);

/* For the run's purpose, in the direction that its phase calls for. The run hears how it went, also if the
 * agent dies. */
bool agents_move(struct run *run, struct error *err);
void agents_cancel(const struct run *run);
/* Starts the agent of the job's user if need be. */
struct conn *agents_connection(const struct run *run, struct error *err);
