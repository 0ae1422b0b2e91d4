/* typos.h: finds the names in a description that were probably meant for something else. */
#pragma once

#include "config/macro.h"

/* Call it once all jobs are built, or with "only_near" when that failed, to report just what resembles a
 * command. Only entries from number "first" on are the user's. */
void typos_report(struct macros *macros, size_t first, bool only_near, struct strings *warnings);
