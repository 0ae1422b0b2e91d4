/* agent_use.h: a daemon's side of ending the agents that are idle, so that a user who has left costs no
 * process. */
#pragma once

#include "service/service.h"

struct agent_use {
    int64_t last_at;
    bool is_over; /* its connection is closing for that reason alone */
};

/* Whenever the agent is given work. */
void agent_use_note(struct agent_use *use);
/* For each of the agent's messages. Returns whether this was all that the message needs; the handler is then
 * to return the opposite of "is_over". */
bool agent_use_hear(struct agent_use *use, const struct service *service, const struct message *message,
                    struct error *err);
