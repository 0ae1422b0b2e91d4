/* slots.h: the slots that jobs are analysed against, each as it is and as it would be without its jobs. */
#pragma once

#include "base/vec.h"
#include "classad/references.h"

struct analysed_slot {
    struct classad *now, *drained;
};

/* A zeroed one is empty. */
struct analysed_slots {
    VEC(struct analysed_slot) list;
    struct strmap machines;  /* a set of names */
    struct references reads; /* of their requirements */
};

void analysed_slots_release(struct analysed_slots *slots);
#define AUTO_ANALYSED_SLOTS __attribute__((cleanup(analysed_slots_release)))

/* A classad_visitor, whose context is the slots. A dynamic slot is left out: its parent stands for it. */
bool analysed_slots_add(struct classad *slot, void *context);

/* A child of the ad, in which each resource has its TotalSlot amount. The caller owns it. */
struct classad *slot_at_full_size(struct classad *slot);
