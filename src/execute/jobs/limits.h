/* limits.h: how much memory a job may have, and what becomes of one that takes more.
 *
 * A job that stated its request is held when it outgrows its slot. One that did not may grow until the
 * machine runs short, and is then evicted with a request that is larger than its slot, so this cannot go on
 * for ever.
 */
#pragma once

#include "execute/jobs/run.h"

enum memory_policy {
    MEMORY_POLICY_HARD,
    MEMORY_POLICY_CUSTOM,
    MEMORY_POLICY_NONE,
};

/* A setting that cannot be followed is logged. */
enum memory_policy limits_read_policy(const struct config *config);

/* Both keep JobTracking true in the machine's ad. */
void limits_describe(struct execute *execute);
void limits_note_tracking(struct execute *execute, const struct keeper_status *status);

struct job_limits limits_of_run(const struct run *run);
/* For a job that its keeper has ended for memory. The caller owns the reason. */
struct ending limits_judge(struct run *run, const struct keeper_status *status);
/* If the machine is short, evicts the job that is furthest past a request that it did not state. */
void limits_relieve_memory(struct execute *execute);
