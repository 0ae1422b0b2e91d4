/* preempt.h: choosing the jobs that are evicted for another. A preemption is a reservation, and recalls that
 * evict. Only has_grounds_against knows why one job may displace another. */
#pragma once

#include "manager/match/state.h"

bool preempt_has_grounds_in_priority(const struct job_class *class);
bool preempt_is_wanted(const struct job_class *class);
/* What the slot thinks of the class; NAN if it evicts for nobody. */
double preempt_rank(struct job_class *class, const struct slot *slot);
bool preempt_survey(struct job_class *class, struct slot *slot, struct prospect *prospect);
/* For one job. Returns false if there is no more room to be had there. */
bool preempt_reserve(struct job_class *class, struct slot *slot);
/* Calls off the evictions that nobody waits for any longer. */
void preempt_spare(struct matchmaker *matchmaker);
