/* slot_items.h: resources whose items have ids, and perhaps properties, as GPUs do. */
#pragma once

#include "execute/slots/slots.h"

/* In the machine's ad: Detected<name>, Offline<name>, and an ad of each item's properties. */
void items_describe_machine(const struct inventory *inventory, struct classad *ad);

/* Assigned<name>, and the properties that the slot's items have in common. */
void items_publish_assigned(struct slot *slot);
/* Sets aside the free items that are offline, brings back those that no longer are, and lists the rest in
 * Available<name>. */
void items_publish_available(struct slot *slot);

/* Whether the slot holds one, so that its claim is to take no further job. */
bool items_are_offline(const struct slot *slot);

/* Moves that much from what the slot has free, choosing items that meet the job's Require<name>. Returns
 * false, having moved some, if too few do. */
bool items_take(struct slot *slot, size_t resource, int64_t amount, const struct classad *job,
                struct portion *to);
