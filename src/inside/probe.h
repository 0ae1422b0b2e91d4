/* probe.h: whether a runtime really works, tried on an image that holds nothing but the launcher. */
#pragma once

#include "keeper_protocol/inside.h"

/* Uses the site's part of the plan, and makes its files beneath the sandbox's directory for temporary ones.
 */
bool probe_try(const struct container_plan *plan, const char *sandbox, struct error *err);

/* Makes the directory afresh, and removes it. */
int probe_main(struct container_plan *plan, const char *directory);
