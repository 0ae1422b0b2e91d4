/* typos.h: finds the names in a description that were probably meant for something else. */
#pragma once

#include "config/macro.h"

/* Call it once all jobs are built. Only entries from number "first" on are the user's. */
void typos_report(struct macros *macros, size_t first, struct strings *warnings);
