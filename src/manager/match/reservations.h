/* reservations.h: room on a slot that is kept for one job, while the claims that have it end.
 *
 * A reservation that evicts lasts as long as its victims take to go. One that only gathers idles what it has
 * gathered, for nobody knows how long, so it lapses when nothing more comes. The slot then rests for as long
 * as it was held, and the class is twice as patient next time, until it outlasts the jobs in its way.
 */
#pragma once

#include "manager/match/state.h"

/* Keeps what the last successful fit took, which has been priced. With RECALL_AFTER_JOB it only gathers. */
void reservation_make(struct job_class *class, struct slot *slot, enum recall_cause cause);
/* Whether what the last fit took leaves enough for the reservations that come before the class. */
bool reservations_admit(const struct job_class *class, struct slot *slot, const struct classad *view);
/* Whether one is for a class that waits for what the victims are charged, and not just for their room. */
bool reservations_need_charges(const struct slot *slot);
/* The class for which room on the slot is kept from this one, which may be NULL; or NULL. */
const struct job_class *reservations_rival(const struct slot *slot, const struct job_class *class);
/* One of the slots on which room is kept for it, or NULL. */
const struct slot *reservations_slot(const struct job_class *class);
void reservations_note_grant(struct job_class *class, struct slot *slot);
/* Ends those for which the class has no job. */
void reservations_trim(struct job_class *class);
void reservations_drop_slot(struct slot *slot);
/* Ends those that will come to nothing. */
void reservations_check(struct matchmaker *matchmaker);
int64_t reservations_next_at(const struct matchmaker *matchmaker);
