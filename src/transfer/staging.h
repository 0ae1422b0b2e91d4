/* staging.h: output at the access point, from its arrival until it is in place.
 *
 * Until it is published nothing that the user has is changed: each file waits under a hidden name in the
 * nearest existing directory above its destination. Those names depend only on the job, so a transfer that is
 * repeated after a crash clears away what the first one left. Two stagings of one job must therefore not
 * overlap. Every call may block, and notes its trouble in the transfer.
 */
#pragma once

#include "transfer/plan.h"
#include "transfer/receiver.h"

struct staging;

/* Borrows the transfer and the plan. "job_key" tells this job from any other that might share a directory. */
struct staging *staging_new(struct transfer *transfer, const struct plan *plan, uint64_t job_key);
/* Removes whatever was not published. */
void staging_free(struct staging *staging);
DEFINE_CLEANUP(struct staging *, staging_free)

struct sink *staging_sink(struct staging *staging);

/* After the last file: makes the contents durable. */
void staging_sync(struct staging *staging);
/* Puts in place all that arrived whole, durably. */
void staging_publish(struct staging *staging);
