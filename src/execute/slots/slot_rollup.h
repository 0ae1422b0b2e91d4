/* slot_rollup.h: the Child... lists, in which a partitionable slot sums up its dynamic slots. */
#pragma once

#include "execute/slots/slots.h"

void slot_rollup_publish(struct slot *parent);
/* Keeps a dynamic slot from inheriting them. */
void slot_rollup_hide(struct slot *child);
