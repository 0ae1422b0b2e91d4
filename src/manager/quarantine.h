/* quarantine.h: which machines are closed because of what access points have seen there, and for how long.
 *
 * It has no socket and reads no clock. Machines are known by name, so that one which rejoins is remembered.
 */
#pragma once

#include "protocol/message.h"

struct quarantine_rules {
    int64_t failures; /* that convict a machine; 0 turns quarantine off */
    int64_t first_ms;
    double largest_share; /* of the pool's machines */
};

/* Closes a machine that has joined or, with no reason, opens it. */
typedef void quarantine_order(void *context, const char *machine, const char *reason);

struct quarantine *quarantine_new(quarantine_order *order, void *context);
void quarantine_free(struct quarantine *quarantine);
void quarantine_set_rules(struct quarantine *quarantine, struct quarantine_rules rules);

/* A machine is open when it joins, until it is told otherwise. */
void quarantine_join(struct quarantine *quarantine, const char *machine);
void quarantine_leave(struct quarantine *quarantine, const char *machine);
/* Only of a machine that has joined. */
void quarantine_hear(struct quarantine *quarantine, const struct msg_suspicion *suspicion, int64_t now);

/* When the machine is to open; 0 if it is open. */
int64_t quarantine_ends_at(const struct quarantine *quarantine, const char *machine);

/* Call it after any of the above, and again by the time that it returns; INT64_MAX is never. */
int64_t quarantine_run(struct quarantine *quarantine, int64_t now);
