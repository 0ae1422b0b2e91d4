/* retirement.h: how the machine takes a slot back. The claim gets no further job, and its present one is
 * evicted when its retirement time is over. */
#pragma once

#include "execute/claims.h"

/* The bits of claim->retiring. */
enum retirement_cause {
    RETIRE_PEACEFULLY = 1 << 0, /* its job may take as long as it likes */
    RETIRE_FOR_SHUTDOWN = 1 << 1,
};

/* Both may end the claim. */
void retirement_begin(struct claim *claim, enum retirement_cause cause);
void retirement_review(struct claim *claim);

/* How long its job has from the soft signal until it is killed. */
int64_t retirement_vacate_seconds(const struct claim *claim);
