/* drain_cost.h: the core time that draining has cost since the daemon started. */
#pragma once

#include <stdint.h>

struct claim;
struct execute;

struct drain_cost {
    int64_t badput_ms, unclaimed_ms;
    int64_t counted_at;
};

/* For a job that a drain evicts. */
void drain_cost_add_eviction(const struct claim *claim);
/* Counts the cores that draining has left idle since the last call, and publishes both totals. */
void drain_cost_review(struct execute *execute);
