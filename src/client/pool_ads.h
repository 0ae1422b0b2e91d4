/* pool_ads.h: what clients derive from the manager's ads. */
#pragma once

#include "client/ad_list.h"

/* The group of those who name none, which is above all others. */
#define NO_GROUP "<none>"

/* Adds each group's usage to that of the groups above it. */
void account_ads_roll_up(const struct ad_list *ads);

/* The slots that jobs can be matched with: no dynamic one, and none that a client has merely advertised. */
#define MATCHABLE_SLOTS "DynamicSlot =!= true && PostedBy is undefined"

/* "node", for "slot1@node"; borrowed. A name with no slot in it is returned whole. */
const char *machine_in_name(const char *name);
/* The same for a slot's ad. */
const char *slot_machine_name(const struct classad *slot);

/* Turns a machine's first slot into the ad of the machine, and passes over its others. */
bool slot_stands_for_machine(struct classad *slot);
#define FIRST_SLOTS "DynamicSlot =!= true && SlotID =?= 1"
