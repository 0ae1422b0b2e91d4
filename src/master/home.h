/* home.h: what must exist before a master runs, and the only code that runs as root. */
#pragma once

#include "master/cgroups.h"

/* Makes the host's directories and, if we are root, becomes the pool's account for good. Returns the
 * directory from which that account can run our programs, which the caller owns. */
char *home_settle(const struct config *config, struct job_cgroups *cgroups, struct error *err);
