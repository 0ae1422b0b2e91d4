/* slot_orders.h: an administrator's, or the defragmenter's, order to drain or vacate slots. */
#pragma once

#include "execute/execute.h"

/* The answer's texts are borrowed, from the machine or from "err". */
struct msg_slots_ordered slot_orders_obey(struct execute *execute, const struct msg_slot_order *order,
                                          struct error *err);
