/* weights.h: what slots weigh, one by one and as a pool. */
#pragma once

#include "manager/match/state.h"

double weight_of_ad(struct matchmaker *matchmaker, const struct classad *ad);
/* Of what the last successful fit would take. */
double weight_of_fit(const struct slot *slot);
void weights_count_slot(struct slot *slot, bool is_present);
