/* roll.h: machines that are out of touch. Their jobs may well be running, so for a while their claims still
 * count; and a new manager, which knows only their names, grants nothing under any limit until they report.
 */
#pragma once

#include "manager/match/state.h"

void roll_init(struct roll *roll);
void roll_release(struct matchmaker *matchmaker);
/* For a machine that is being removed. */
void roll_keep_charge(struct machine *machine, const struct charge *charge);
void roll_note_leaving(struct machine *machine);
/* Returns when the next absence ends. */
int64_t roll_expire(struct matchmaker *matchmaker, int64_t now);
