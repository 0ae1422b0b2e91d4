/* tracker.h: all the processes of one job: what they use, their limits, whether any is left, and their end.
 *
 * This is all that the rest of the keeper knows of how a job is tracked. The keeper is a subreaper and starts
 * nothing but jobs, so the job's processes are exactly its descendants. That is enough for everything but the
 * weight; a cgroup, where one can be had, makes it exact and immediate.
 */
#pragma once

#include <sys/types.h>

#include "cgroup/cgroup.h"
#include "keeper_protocol/orders.h"

/* Zeroed to begin. */
struct tracker {
    struct cgroup_place place;
    struct cgroup *cgroup; /* NULL if the job is only polled */
    char *cgroup_fault;    /* why, if there is a place for one */
    bool may_reuse_cgroup;
    int64_t cgroup_cpu_us, earlier_cpu_us; /* as last read, and when this job began */

    struct job_limits limits;
    pid_t leader;
    bool leader_ended, was_sampled;
    int wait_status;     /* the leader's */
    struct usage reaped; /* by the processes that we have waited for, and theirs */
    int64_t file_kb;     /* the most of mapped files that one process was seen to have */
};

/* Once, before the first job. A successor kills what is in the cgroup of the keeper before it. */
bool tracker_set_up(struct tracker *tracker, const struct setup_order *setup, struct error *err);
/* Between jobs: removes the cgroup that was kept for the next. */
void tracker_clear(struct tracker *tracker);
void tracker_release(struct tracker *tracker);

/* Before a job is launched. Returns how it enters its cgroup, or NULL if it has none. */
const struct cgroup_entrance *tracker_prepare(struct tracker *tracker, const struct job_limits *limits);
void tracker_begin(struct tracker *tracker, pid_t leader);
/* Waits for those that have ended. Returns whether any is left. */
bool tracker_reap(struct tracker *tracker);

/* Both bring the figures for processor time and memory up to date, given the sandbox's present size. The
 * second is for when no process is left, and costs no look at /proc. */
enum memory_end tracker_sample(struct tracker *tracker, struct usage *usage);
enum memory_end tracker_finish(struct tracker *tracker, struct usage *usage);

void tracker_signal_leader(const struct tracker *tracker, int signal);
void tracker_set_frozen(struct tracker *tracker, bool frozen);
/* Repeat it until none is left. */
void tracker_kill_all(struct tracker *tracker);
