/* built_ad.h: job ads that HTCondor's own submit code has built, and so have passed none of our rules. */
#pragma once

#include "classad/classad.h"

/* Refuses what condor_submit refuses, and restates what we spell otherwise. Looks only at what the ad itself
 * sets. */
bool built_ad_adopt(struct classad *ad, const struct classad *cluster, struct error *err);
