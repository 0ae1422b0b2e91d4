/* inventory.h: the resources that a machine's slots share. It does not change while the daemon runs. */
#pragma once

#include "classad/attr.h"
#include "config/config.h"

/* Every machine has these. The site's own follow. */
enum resource_index {
    RESOURCE_CPUS,
    RESOURCE_MEMORY, /* MiB */
    RESOURCE_DISK,   /* KiB */
    RESOURCE_SWAP,   /* KiB; only ever shared out, never requested */
    RESOURCE_GPUS,
};

/* Some of one resource. If its items have ids, there are as many ids as the amount. */
struct portion {
    int64_t amount;
    struct strings ids;
};

struct resource {
    char *name;
    struct portion whole;
    attr_id amount, total, total_in_slot, assigned, in_children, consumption;
};

struct inventory {
    struct resource *items;
    size_t count, capacity;
};

bool inventory_load(struct inventory *inventory, const struct config *config, int64_t disk_kb,
                    int64_t swap_kb, struct error *err);
void inventory_release(struct inventory *inventory);
/* The index of the resource of that name, case aside, or the count. */
size_t inventory_find(const struct inventory *inventory, const char *name);

/* A portion for each resource, all empty. */
struct portion *portions_new(const struct inventory *inventory) NEVER_NULL;
void portions_free(const struct inventory *inventory, struct portion *portions);
/* With the first of the ids, if there are any. */
void portion_move(struct portion *from, struct portion *to, int64_t amount);
/* Returns false if "from" lacks it. */
bool portion_move_id(struct portion *from, struct portion *to, const char *id);
