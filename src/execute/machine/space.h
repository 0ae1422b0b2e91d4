/* space.h: what the slots may have of the disk and, where that is made of memory, of the memory. */
#pragma once

#include "execute/jobs/run.h"
#include "execute/machine/sample.h"

/* What the slots may share of so much space that is free or their jobs'. */
int64_t space_for_slots(const struct config *config, int64_t kb);
/* What the sandboxes of all running jobs held when they were last measured. */
int64_t space_used_by_jobs(struct execute *execute);

/* Returns whether any ad has changed. */
bool space_publish(struct execute *execute, const struct sample *sample);
