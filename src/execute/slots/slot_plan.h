/* slot_plan.h: how SLOT_TYPE_<n> and its kin divide a machine. */
#pragma once

#include "execute/machine/inventory.h"

enum {
    MOST_SLOTS = 10000
};

struct planned_slot {
    int type; /* 0 if no types are configured */
    bool is_partitionable;
    struct portion *portions;
    double disk_share; /* of the machine's, which changes */
};

struct slot_plan {
    struct planned_slot *items; /* in order of id */
    size_t count, capacity;
};

/* An error names the setting that asks for too much. Release the plan also then. */
bool slot_plan_make(struct slot_plan *plan, const struct config *config, const struct inventory *inventory,
                    struct error *err);
void slot_plan_release(struct slot_plan *plan, const struct inventory *inventory);
