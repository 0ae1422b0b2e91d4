/* relay.h: administrators' orders to slots. Machines dial out, so the manager carries order and answer. */
#pragma once

#include "manager/caller.h"

/* Borrows the machines' callers, by name. */
struct relay *relay_new(const struct strmap *machines);
void relay_free(struct relay *relay);

void relay_order(struct relay *relay, struct caller *client, const char *user,
                 const struct msg_slot_order *order);
void relay_answer(struct relay *relay, const struct caller *machine, const struct msg_slots_ordered *answer);
/* A client or a machine that is leaving. */
void relay_forget(struct relay *relay, const struct caller *caller);
