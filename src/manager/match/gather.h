/* gather.h: choosing where room is kept for a job that needs more than any one claim leaves. */
#pragma once

#include "manager/match/state.h"

bool gather_is_wanted(const struct job_class *class);
/* Whether the claim is wider than the class needs, and belongs to a member of another group who is gathering
 * room: that group's debt is better paid by the members who are ahead. */
bool gather_protects(const struct job_class *class, const struct claim *claim);
/* Whether room could be gathered there, and if so how good a place it is. */
bool gather_survey(struct job_class *class, struct slot *slot, struct ladder_key *key);
void gather_reserve(struct job_class *class, struct slot *slot);
