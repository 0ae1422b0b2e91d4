/* search.h: whether a slot suits a class, and which suits it best. */
#pragma once

#include "manager/match/state.h"

/* Whether a back-off, or the machine's token, keeps the two apart. */
bool search_is_barred(const struct job_class *class, const struct slot *slot);
/* Whether a job of the class could start on the slot if it looked like "view". */
bool search_fits(struct job_class *class, struct slot *slot, const struct classad *view);
/* The same, were nothing reserved. */
bool search_suits(struct job_class *class, struct slot *slot, const struct classad *view);
/* Leaves in the amounts what the class would take of a partitionable slot, however full that is. */
bool search_measure(struct job_class *class, struct slot *slot);
/* The best open slot for the class. NULL with "is_final" false means that the search must go on. */
struct slot *search_best(struct job_class *class, bool *is_final);
/* Notes that the last evaluation, if it read the clock, must be repeated some time. */
void search_note_clock(struct matchmaker *matchmaker, bool *read_the_clock);
/* Sets the flag, by which the next recheck knows whose answers to forget. */
void search_recheck_later(struct matchmaker *matchmaker, bool *read_the_clock);
