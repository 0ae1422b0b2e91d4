/* legacy_ad.h: all accounts in one ad, as Name1, Priority1, Name2 and so on. */
#pragma once

#include "cli/accounts/account_table.h"

/* The caller owns the result. */
struct classad *legacy_ad_join(const struct ad_list *ads);
/* Adds its accounts to "ads" or, if it is an ordinary ad, the ad itself. */
void legacy_ad_split(struct classad *ad, struct ad_list *ads);
