/* pool_ads.h: what clients derive from the manager's ads. */
#pragma once

#include "classad/classad.h"

/* The group of those who name none, which is above all others. */
#define NO_GROUP "<none>"

/* It holds a reference to each. */
struct account_ads {
    struct classad **items;
    size_t count, capacity;
};

void account_ads_release(struct account_ads *ads);
#define AUTO_ACCOUNT_ADS __attribute__((cleanup(account_ads_release)))
/* Adds each group's usage to that of the groups above it. */
void account_ads_roll_up(const struct account_ads *ads);

/* Turns a machine's first slot into the ad of the machine, and passes over its others. */
bool slot_stands_for_machine(struct classad *slot);
#define FIRST_SLOTS "DynamicSlot =!= true && SlotID =?= 1"
