/* slot_settings.h: the part of a slot's ad that comes from the configuration. */
#pragma once

#include "classad/classad.h"
#include "execute/machine/inventory.h"

/* A slot, as the configuration knows it. */
struct slot_key {
    int id, type;
};

/* A setting that is not an expression is logged, and the slot's ad says "error" in its place. */
struct classad *slot_settings_new(const struct config *config, struct slot_key key, bool is_partitionable,
                                  const struct inventory *inventory, struct classad *parent);
