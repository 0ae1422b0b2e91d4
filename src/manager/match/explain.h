/* explain.h: what the matchmaker knows of a class or a machine, as attributes that src/why puts into words.
 *
 * Nothing is changed, and the number of evaluations is bounded, so in a very large pool the counts are those
 * of a sample.
 */
#pragma once

#include "manager/match/matchmaker.h"

/* Adds nothing if the class is unknown. */
void explain_class(struct matchmaker *matchmaker, const struct msg_explain_class *question,
                   struct classad *facts);
/* Of all its slots, unless "name" is that of one of them, or of a claim. */
void explain_machine(const struct machine *machine, const char *name, struct classad *facts);
/* Whether it has left so lately that its claims still count. */
bool explain_is_absent(const struct matchmaker *matchmaker, const char *name);
