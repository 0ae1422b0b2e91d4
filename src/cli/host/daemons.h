/* daemons.h: starts this host's master, and asks a master about its daemons. */
#pragma once

#include "classad/classad.h"
#include "config/config.h"

/* "address" is NULL for this host's. The caller owns the result, which is described at the message "daemons".
 */
struct classad *host_daemons(const struct config *config, const char *address, struct error *err);
/* Waits until it is ready, and returns the exit status. Errors are printed. Where kuntur.service is
 * enabled, that starts it. */
int host_start_master(void);
