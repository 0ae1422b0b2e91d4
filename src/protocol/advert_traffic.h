/* advert_traffic.h: how a machine keeps down what it says to the manager. */
#pragma once

#include "classad/classad.h"

/* How long it gathers changes. A grant may allow longer. */
enum {
    ADVERT_PAUSE_MS = 100,
    ROLLUP_PAUSE_MS = 500, /* for the Child... lists */
};

/* Brings "advertised", a flat copy of the slot's ad, up to date. Returns what has changed, for the caller to
 * free, or NULL. */
static inline struct classad *advert_catch_up(struct classad *advertised, const struct classad *slot)
{
    AUTO_AD struct classad *changes = classad_difference(slot, advertised);
    if (!classad_own_count(changes))
        return NULL;
    classad_set_parent(changes, NULL);
    classad_update(advertised, changes);
    return TAKE(changes);
}
