/* local_universe.h: the configuration as kuntur-local sees it. The host may be an execute machine too, but
 * nothing that is set for its slots applies to the access point's own jobs. */
#pragma once

#include "config/macro.h"

#define LOCAL_SUBSYSTEM "LOCAL_UNIV"

bool local_universe_configure(struct macros *macros, struct error *err);
