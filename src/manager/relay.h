/* relay.h: administrators' orders to slots, and questions about settings. Machines dial out, so the manager
 * carries these and their answers. */
#pragma once

#include "manager/caller.h"

/* Borrows the members' callers, by role and then by name. */
struct relay *relay_new(const struct strmap *members);
void relay_free(struct relay *relay);

void relay_order(struct relay *relay, struct caller *client, const char *user,
                 const struct msg_slot_order *order);
void relay_answer(struct relay *relay, const struct caller *machine, const struct msg_slots_ordered *answer);
void relay_question(struct relay *relay, struct caller *client, const struct msg_ask_settings *question);
void relay_settings(struct relay *relay, const struct caller *daemon, const struct msg_settings *answer);
/* A client or a machine that is leaving. */
void relay_forget(struct relay *relay, const struct caller *caller);
