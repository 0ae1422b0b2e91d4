/* machines.h: execute daemons, the claims on their slots, and how busy each is. */
#pragma once

#include "manager/match/state.h"

void machine_use_cores(struct machine *machine, int64_t cores);
void machine_rescore(struct machine *machine);
void machines_settle_loads(struct matchmaker *matchmaker);
void claim_free(struct claim *claim);
/* After its ad, or its slot's list of resources, has changed. */
void claim_note_amounts(struct claim *claim);
/* Charges it by the weight and limits in its ad. */
void claim_follow_cost(struct claim *claim);
/* The class that it was granted to, if that is still known. */
const struct job_class *claim_class(const struct claim *claim);
