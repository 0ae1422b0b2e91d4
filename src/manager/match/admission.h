/* admission.h: quotas, ceilings and concurrency limits keep a class from slots that suit it.
 *
 * A class that lacks room at a meter is held there, out of line and at no cost, until something is released.
 * Where the slot decides the cost, as a static one does by its weight, the class skips it and goes on.
 */
#pragma once

#include "manager/match/state.h"

/* Sets the class's need to what the last successful fit would cost. */
void admission_price(struct job_class *class, const struct slot *slot, const struct classad *view);
/* After a fit: false if the slot costs too much and another might not. */
bool admission_considers(struct job_class *class, const struct slot *slot);
/* The meter at which the class is held, or would be if a slot suited it; or none. */
struct charge_cursor admission_obstacle(const struct job_class *class);
/* Before a grant. If it returns false the class is held. */
bool admission_admit(struct job_class *class, const struct slot *slot);
/* Whether there would be room for the class's need once these claims have ended. */
bool admission_allows_swap(struct job_class *class, struct claim *const *claims, size_t count,
                           enum ledger through);
void admission_note_release(struct matchmaker *matchmaker, const struct charge *charge);
void admission_stop_keeping(struct job_class *class);
/* For a class that wants nothing, and for one that is about to be freed. */
void admission_forget(struct job_class *class);
void admission_drop_class(struct job_class *class);
/* After a change of limits or priorities: no class is held any longer. */
void admission_reconsider(struct matchmaker *matchmaker);
void admission_check_excess(struct matchmaker *matchmaker);
/* Returns false if there is more to do. */
bool admission_recall_excess(struct matchmaker *matchmaker);
/* Afterwards no class is held at it, or keeps its room. */
void meter_open(struct meter *meter);
