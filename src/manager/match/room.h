/* room.h: what a slot would have without some of its claims. */
#pragma once

#include "manager/match/state.h"

/* The slot's ad as if nothing ran there. The caller owns it. */
struct classad *room_when_empty(const struct slot *slot);
bool room_suits_when_empty(const struct slot *slot, const struct classad *job);
/* The slot's view once these claims have ended. The caller owns it. */
struct classad *room_without(struct slot *slot, struct claim *const *claims, size_t count);
/* How much of these needs is free, each resource counting up to 1. */
double room_gathered(const struct slot *slot, const int64_t *needs, size_t count);
/* Whether the class will fit once the claims that such a reservation waits for have ended. */
bool room_is_coming(struct job_class *class, struct slot *slot, enum recall_cause cause);
