/* grants.h: a slot on its way to an access point.
 *
 * A grant stands in for two facts that the manager has not heard yet. Until the machine settles it, it counts
 * against the slot and the submitter; until the access point has seen it, against the class's idle jobs.
 *
 * Only so many may be on their way, or a large empty pool would call on an access point faster than it can
 * answer. When none arrives for a while the window starts afresh, so that one who hangs stops nobody.
 */
#pragma once

#include "manager/match/state.h"

void grant_make(struct job_class *class, struct slot *slot);
/* When the next may be made, unless an access point sees one sooner. */
int64_t grants_allowed_at(struct matchmaker *matchmaker);
void grants_drop_machine(struct machine *machine);
void grants_drop_class(struct job_class *class);
/* Returns when the next one expires. */
int64_t grants_expire(struct matchmaker *matchmaker);
