/* slot_state.h: State and Activity. They are worked out from what a slot is doing, and never stored apart. */
#pragma once

#include "execute/slots/slots.h"

/* After any change to the slot's claim, to its job, or to whether the slot is open. */
void slot_settle(struct slot *slot);

/* Whether its own Requirements are true of the job. */
bool slot_accepts(const struct slot *slot, const struct classad *job);
/* An attribute of the slot, with its job, if it has one, as the target. */
struct value slot_policy(const struct slot *slot, attr_id policy);
