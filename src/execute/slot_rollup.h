/* slot_rollup.h: the Child... lists, in which a partitionable slot sums up its dynamic slots. */
#pragma once

#include "execute/slots.h"

void slot_rollup_publish(struct slot *parent);
/* Whether the slot's own policy for matching reads any of them. */
bool slot_rollup_is_read(const struct slot *parent);
/* Keeps a dynamic slot from inheriting them. */
void slot_rollup_hide(struct slot *child);
