/* disk_guard.h: what is done about a full disk. If a job has filled it, that job is held; otherwise the
 * machine closes until there is clearly room again. */
#pragma once

#include "execute/jobs/run.h"
#include "execute/machine/sample.h"

struct disk_guard *disk_guard_new(struct execute *execute);
void disk_guard_free(struct disk_guard *guard);

void disk_guard_review(struct disk_guard *guard, const struct sample *sample);

/* For a job that has ended by itself, as one does that runs out of space. "free_kb" is what was free at that
 * moment, or -1. Returns the reason to hold it, which the caller owns, or NULL. */
char *disk_guard_blame(const struct disk_guard *guard, const struct run *run, int64_t free_kb);
