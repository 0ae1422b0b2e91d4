/* slot_settings.h: the part of a slot's ad that comes from the configuration. */
#pragma once

#include "classad/classad.h"
#include "execute/machine/inventory.h"

/* A slot, as the configuration knows it. */
struct slot_key {
    int id, type;
};

/* SLOT<id>_NAME, or else SLOT_TYPE_<type>_NAME, or else NAME. NULL if none is set. */
const char *slot_setting(const struct config *config, struct slot_key key, const char *name);

/* A setting that is not an expression is logged, and the slot's ad says "error" in its place. */
struct classad *slot_settings_new(const struct config *config, struct slot_key key, bool is_partitionable,
                                  const struct inventory *inventory, struct classad *parent);
