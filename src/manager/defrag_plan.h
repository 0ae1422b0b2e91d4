/* defrag_plan.h: one cycle of defragmentation. It is shown the pool's slots, and then says which to drain and
 * which drains to cancel. Each partitionable slot counts as a machine. It has no socket and reads no clock.
 */
#pragma once

#include "protocol/message.h"

struct defrag_policy {
    struct expr *requirements, *rank, *whole, *cancel; /* any may be NULL */
    int64_t max_draining, max_whole;                   /* negative is no limit */
    enum drain_speed speed;
    char *start;
    char *reason; /* marks the drains that are this defragmenter's */
};

/* "owner" names the master that asks for it. Release the policy even after a failure. */
bool defrag_policy_read(struct defrag_policy *policy, const struct msg_defrag *message, const char *owner,
                        struct error *err);
void defrag_policy_release(struct defrag_policy *policy);

struct defrag_plan;

/* The policy must outlive it. */
struct defrag_plan *defrag_plan_new(const struct defrag_policy *policy);
void defrag_plan_free(struct defrag_plan *plan);
void defrag_plan_add(struct defrag_plan *plan, const struct classad *slot);
/* Gives the orders, of which at most "allowance" begin a drain. */
void defrag_plan_finish(struct defrag_plan *plan, int64_t allowance,
                        void (*order)(const struct msg_slot_order *order, void *context), void *context);

/* How many drains may begin between two times, in seconds since 1970. Adjoining spans add up to the rate
 * exactly, so nothing need be remembered across a restart. */
int64_t defrag_allowance(uint64_t drains_per_day, int64_t from, int64_t to);
