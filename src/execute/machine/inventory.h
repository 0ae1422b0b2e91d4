/* inventory.h: the resources that a machine's slots share. While the daemon runs, only which items are
 * offline changes. */
#pragma once

#include "classad/classad.h"
#include "config/config.h"

#define INVENTORY_PREFIX "MACHINE_RESOURCE_INVENTORY_"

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

    struct classad *facts;   /* for the machine's ad; NULL unless it was declared or looked for */
    struct strings detected; /* "whole" lacks those of them that were offline at the start */
    struct strings offline;
    struct strmap properties; /* an ad for each id, or for none */
};

struct inventory {
    struct resource *items;
    size_t count, capacity;
    bool has_found_gpus; /* with no setting that asked for them */
};

bool inventory_load(struct inventory *inventory, const struct config *config, int64_t disk_kb,
                    int64_t swap_kb, struct error *err);
void inventory_release(struct inventory *inventory);
/* The index of the resource of that name, case aside, or the count. */
size_t inventory_find(const struct inventory *inventory, const char *name);

/* Appends, in order, the resources for which a knob with this prefix is set, if MACHINE_RESOURCE_NAMES
 * allows. */
void inventory_list_names(const struct config *config, const char *prefix, struct strings *names);
/* One of the site's own, or GPUs, with nothing in it yet. Good until the next is declared. */
struct resource *inventory_declare(struct inventory *inventory, const char *name, struct error *err);
/* From "Name = value" lines with Detected<name>. On failure it keeps what could be read. */
bool resource_read_ad(struct resource *resource, struct bytes text, struct error *err);
/* Such as Available<name>. */
attr_id resource_attr(const char *prefix, const struct resource *resource);

void inventory_read_offline(struct inventory *inventory, const struct config *config);
/* Once, when all have been found and before the machine is divided. */
void inventory_drop_offline(struct inventory *inventory, const struct config *config);

/* An expression that gives a number, or else a list of ids. */
bool portion_parse(const char *text, struct portion *portion, struct error *err);
/* A portion for each resource, all empty. */
struct portion *portions_new(const struct inventory *inventory) NEVER_NULL;
void portions_free(const struct inventory *inventory, struct portion *portions);
/* With the first of the ids, if there are any. */
void portion_move(struct portion *from, struct portion *to, int64_t amount);
/* Returns false if "from" lacks it. */
bool portion_move_id(struct portion *from, struct portion *to, const char *id);
