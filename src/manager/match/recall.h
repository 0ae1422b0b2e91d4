/* recall.h: ending the reuse of claims for which someone more deserving waits.
 *
 * A class that wants slots and finds none open reviews the claims, and recalls as many of those that would
 * fit it as it is entitled to. A recall stops no job, so nobody knows when it will bring a slot: one that
 * takes long is replaced by two, which soon reaches claims whose jobs are short.
 *
 * Each review also surveys the slots for room that no single recall could bring.
 *
 * A review is repeated only after something has changed, and after a rest in proportion to its cost.
 */
#pragma once

#include "manager/match/state.h"

struct heap recall_review_heap(void);
void recall_note_event(struct matchmaker *matchmaker);
/* Starts or ends the class's reviews, as its demand requires. */
void recall_track(struct job_class *class);
void claim_recall(struct claim *claim, enum recall_cause cause);
void claim_set_cause(struct claim *claim, enum recall_cause cause);
void recall_stop_awaiting(struct claim *claim);
/* Only while no open slot suits any class. Returns when there is more to do. */
int64_t recall_run(struct matchmaker *matchmaker);
