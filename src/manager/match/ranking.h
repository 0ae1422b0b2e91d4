/* ranking.h: the open slots in the order that a job prefers them.
 *
 * Classes that agree in all that the ranks read share one ranking, so a slot that changes is ranked again
 * once and not once for each class. A ranking catches up only when it is used.
 */
#pragma once

#include "manager/match/state.h"

/* The ranking of all classes that order slots as this job does. */
struct ranking *ranking_hold(struct matchmaker *matchmaker, const struct classad *job);
void ranking_let_go(struct matchmaker *matchmaker, struct ranking *ranking);
/* NULL if the budget ran out before the ladder was up to date. */
const struct ladder *ranking_ladder(struct matchmaker *matchmaker, struct ranking *ranking);
struct ladder_key ranking_key(struct matchmaker *matchmaker, struct ranking *ranking,
                              const struct slot *slot);
void rankings_remove_slot(struct matchmaker *matchmaker, const struct slot *slot);
void rankings_reset(struct matchmaker *matchmaker, bool only_if_they_read_the_clock);
