/* home.h: what must exist before a master runs. */
#pragma once

#include "master/cgroups.h"

/* Makes the host's directories and, if we are root, becomes the pool's account for good; unless the pool is a
 * personal one, a warden stays behind. Returns the directory from which that account can run our programs,
 * which the caller owns. */
char *home_settle(const struct config *config, struct job_cgroups *cgroups, int outcome_fd,
                  struct error *err);
/* Afterwards: appends what makes a master that root has started less safe than it should be. */
void home_list_risks(const struct config *config, struct strings *risks);
