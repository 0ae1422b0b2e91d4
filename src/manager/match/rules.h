/* rules.h: what the configuration says about sharing the pool. A zeroed one shares it equally. */
#pragma once

#include "base/map.h"
#include "config/config.h"

struct group_rule {
    char *name;
    double quota; /* a weight, or a fraction of the parent's quota */
    bool is_dynamic, accepts_surplus, regroups;
    double factor; /* of its members; 0 if it sets none */
};

struct sharing_rules {
    int64_t halflife_ms; /* with 0, past usage plays no part */
    int64_t absence_ms;  /* for which a machine that is out of touch is taken to run what it did */
    double default_factor, nice_factor, remote_factor;
    char *nice_group, *local_domain;
    struct expr *slot_weight; /* in place of each slot's SlotWeight */
    struct expr *counted_slots;

    VEC(struct group_rule) groups; /* each after its parent */
    struct expr *group_order;
    bool oversubscribes;

    struct strmap limits; /* to a double, by the name of the knob; NAN if that is not a number */

    struct expr *preemption_requirements; /* NULL if priority evicts nobody */
    struct expr *preemption_rank;
    bool evicts_singly, waits_for_retirement;
};

/* Each setting that had to be left out is described in "warnings". */
struct sharing_rules sharing_rules_read(const struct config *config, struct strings *warnings);
void sharing_rules_release(struct sharing_rules *rules);

/* The factor of a submitter for whom none was set by hand. "group" may be NULL. */
double sharing_rules_factor(const struct sharing_rules *rules, const char *submitter,
                            const struct group_rule *group);
/* How much there is of a concurrency limit, or INFINITY. */
double sharing_rules_limit(const struct sharing_rules *rules, const char *name);
