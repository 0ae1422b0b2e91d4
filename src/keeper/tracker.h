/* tracker.h: all the processes of one job: what they use, whether any is left, and their end.
 *
 * This is all that the rest of the keeper knows of how a job is tracked. The keeper is a subreaper and starts
 * nothing but jobs, so the job's processes are exactly its descendants.
 */
#pragma once

#include <sys/types.h>

#include "keeper_protocol/orders.h"

struct tracker {
    pid_t leader;
    bool leader_ended;
    int wait_status;     /* the leader's */
    struct usage reaped; /* by the processes that we have waited for, and theirs */
};

/* Once, before the first job. */
bool tracker_set_up(struct error *err);

void tracker_begin(struct tracker *tracker, pid_t leader);
/* Waits for those that have ended. Returns whether any is left. */
bool tracker_reap(struct tracker *tracker);
/* Raises the figures for processor time and memory to what the job has used by now. Only a job that still has
 * processes costs a look at /proc. */
void tracker_measure(const struct tracker *tracker, bool any_left, struct usage *usage);

void tracker_signal_leader(const struct tracker *tracker, int signal);
void tracker_set_frozen(bool frozen);
/* Repeat it until none is left. */
void tracker_kill_all(void);
