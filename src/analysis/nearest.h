/* nearest.h: for a condition that keeps a job off every slot, the nearest value that would not. */
#pragma once

#include "analysis/match.h"
#include "classad/clauses.h"

struct nearest {
    attr_id attr;    /* of the slots; 0 if the condition is no comparison */
    attr_id request; /* of the job, if that alone is what it is compared with */
    enum relation relation;
    struct buffer wanted, offered; /* as literals */
    const struct classad *slot;    /* that offers it, borrowed; NULL if none has a value to compare */
    size_t other_failures;         /* how many further conditions that slot fails */
};

void nearest_release(struct nearest *nearest);
#define AUTO_NEAREST __attribute__((cleanup(nearest_release)))

/* Looks among the slots that fail fewest of the other conditions, each as it would be without its jobs. */
struct nearest nearest_find(const struct classad *job, const struct conditions *conditions,
                            const struct condition *condition, const struct analysed_slots *slots);
