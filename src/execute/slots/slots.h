/* slots.h: static, partitionable and dynamic slots, and the resources that each holds. */
#pragma once

#include <sys/queue.h>

#include "execute/execute.h"
#include "execute/slots/slot_settings.h"

enum slot_kind {
    SLOT_STATIC,
    SLOT_PARTITIONABLE,
    SLOT_DYNAMIC
};

struct slot {
    struct execute *execute;
    enum slot_kind kind;
    char *name;
    struct slot_key key; /* a dynamic slot has its parent's */
    struct classad *ad;  /* its parent is the probes' layer or the settings, or the partitionable slot's ad */
    struct classad *settings; /* NULL in a dynamic slot */
    struct attr_set probed;   /* of a dynamic slot: where probes may tell it apart from its parent */

    /* What it can give a job. A partitionable slot's may fall below zero when the machine shrinks. */
    struct portion *free;
    struct portion *offline; /* taken out of "free" since the start; may be NULL */
    int64_t *capacity;       /* with what is carved from it; NULL in a dynamic slot */
    double disk_share;
    int64_t withheld_memory; /* taken off its capacity for files on a RAM disk */

    struct slot *parent;
    size_t number;               /* among its parent's, from 1 */
    VEC(struct slot *) children; /* by number, with gaps */
    size_t child_count;

    struct claim *claim;
    struct drain *drain; /* never of a dynamic slot, which goes by its parent's */

    /* What its ad now says: see slot_state.h. */
    const char *state, *activity;
    bool is_closed, is_timed;
    const struct expr *drain_start;

    /* The advert's. */
    struct classad *advertised;
    bool is_changed, has_drifted, has_changed_children;
    TAILQ_ENTRY(slot) changed_link;
};

#define CHILDREN_FOREACH(child, parent)                                              \
    for (size_t child##_at = 0; child##_at < (parent)->children.count; child##_at++) \
        for (struct slot *child = (parent)->children.items[child##_at]; child; child = NULL)

bool slots_make(struct execute *execute, struct error *err);
/* Their claims must have ended. */
void slots_free(struct execute *execute);
void slots_reconfigure(struct execute *execute);
/* After a change to the machine's ad. */
void slots_settle_all(struct execute *execute);
/* The same, when only the load or the clock has moved. */
void slots_settle_drift(struct execute *execute);

/* Of any kind. */
struct slot *slots_find(const struct execute *execute, const char *name);

static inline struct slot *slot_top(struct slot *slot)
{
    return slot->parent ? slot->parent : slot;
}

/* A dynamic slot of the size that this job consumes. */
struct slot *slot_carve(struct slot *parent, const struct classad *job, struct error *err);
/* A dynamic slot as it was before a restart, or NULL if the machine can no longer give it. Amounts without
 * ids are given even if they are short, since its job already has them. */
struct slot *slot_carve_again(struct slot *parent, size_t number, const struct portion *portions);
/* Returns a dynamic slot to its parent. */
void slot_dissolve(struct slot *slot);

/* For a resource of which the machine's supply changes. */
void slot_set_capacity(struct slot *slot, size_t resource, int64_t amount);
