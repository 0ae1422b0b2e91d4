/* defaults.h: what a name means when nothing sets it and it is not detected. */
#pragma once

#include "base/text.h"

/* The default of a knob or of a stock macro such as MINUTE, unexpanded; NULL for any other name. */
const char *default_value(const char *name);
void default_names(struct strings *names);
/* HTCondor's default of a limit that we lift, or NULL. A file that says "LIMIT = $(LIMIT) / 2" means that. */
const char *default_to_build_on(const char *name);
