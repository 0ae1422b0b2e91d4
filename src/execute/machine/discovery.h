/* discovery.h: resources that a program finds: MACHINE_RESOURCE_INVENTORY_<name>, and GPUs by default. */
#pragma once

#include "execute/machine/inventory.h"

/* Before the daemon's loop runs; it waits for each program up to STARTD_INVENTORY_TIMEOUT. One that fails
 * leaves the machine without that resource, and only a bad setting is an error. */
bool discovery_run(struct inventory *inventory, const struct config *config, struct error *err);
