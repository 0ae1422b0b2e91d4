/* retirement.h: how the machine takes a slot back. The claim gets no further job, and its present one is
 * evicted when its retirement time is over. */
#pragma once

#include "execute/claims.h"

/* The bits of claim->retiring. Where there are several, the first names the eviction. */
enum retirement_cause {
    RETIRE_FOR_POLICY = 1 << 0, /* PREEMPT */
    RETIRE_FOR_SHUTDOWN = 1 << 1,
    RETIRE_FOR_DRAIN = 1 << 2,
    RETIRE_FOR_VACATE = 1 << 3,
    RETIRE_FOR_RANK = 1 << 4,
    RETIRE_FOR_PRIORITY = 1 << 5,
    RETIRE_PEACEFULLY = 1 << 6, /* its job may take as long as it likes */
};

/* These three may end the claim. The last does not wait for the end of retirement. */
void retirement_begin(struct claim *claim, enum retirement_cause cause);
void retirement_review(struct claim *claim);
void retirement_evict(struct claim *claim, enum retirement_cause cause, enum stop_mode mode);

/* A job that has had its signal goes all the same. */
void retirement_cancel(struct claim *claim, enum retirement_cause cause);

/* For a claim whose job is active: how long that is still safe from eviction, and how long it then has from
 * the soft signal until it is killed. */
int64_t retirement_seconds_left(const struct claim *claim);
int64_t retirement_vacate_seconds(const struct claim *claim);
