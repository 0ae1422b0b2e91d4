/* loads.h: how much of each machine's outside load counts when a job is placed.
 *
 * Small differences must not count, and rounding would make one of 0.1 count whenever it spans a whole
 * number. So the pool's loads are divided into bands, each of which begins at the lowest load that the band
 * below leaves out. A zeroed set is empty.
 */
#pragma once

#include <sys/queue.h>

#include "base/vec.h"

struct load {
    struct load_step *step; /* NULL while it is in no set */
    LIST_ENTRY(load) link;
};

struct loads {
    VEC(struct load_step *) steps; /* lowest first */
    bool has_changed;
};

void loads_release(struct loads *loads);

/* Adds the load, or changes it. */
void loads_put(struct loads *loads, struct load *load, double cores);
void loads_remove(struct loads *loads, struct load *load);
/* Draws the bands again, and reports each load that now counts differently. */
void loads_settle(struct loads *loads, void (*on_change)(struct load *load));

/* In whole cores: where its band begins, or 0 if the pool has only one band. */
int64_t load_counted(const struct load *load);
