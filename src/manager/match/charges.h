/* charges.h: what a slot costs its submitter: a weight, and amounts of concurrency limits. */
#pragma once

#include "manager/match/state.h"

struct charge charge_of(struct matchmaker *matchmaker, const char *submitter, double weight,
                        const char *limits);
struct charge charge_copy(struct matchmaker *matchmaker, const struct charge *charge);
void charge_release(struct matchmaker *matchmaker, struct charge *charge);
/* Enters it in a ledger of each of its meters or, with a "sign" of -1, takes it off. */
void charge_post(struct matchmaker *matchmaker, const struct charge *charge, enum ledger ledger, int sign);
bool charge_next_meter(const struct charge *charge, struct charge_cursor *cursor);
#define CHARGE_FOREACH(each, charge) \
    for (struct charge_cursor each = {0}; charge_next_meter(charge, &(each));)
bool charge_has_limits(const struct charge *charge, const char *limits);
bool charge_draws_on(const struct charge *charge, const struct meter *meter);
bool charge_is_in_excess(const struct charge *charge);
