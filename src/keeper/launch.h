/* launch.h: starts a job's first process, or says whose fault it is that it could not. */
#pragma once

#include <sys/types.h>

#include "cgroup/cgroup.h"
#include "keeper_protocol/orders.h"

/* The job gets a session of its own, default signals, and our null device for the streams that it lacks. It
 * is killed if we die. "entrance" may be NULL, and "view", a mount namespace, -1. On failure returns 0, and
 * sets "hold_code", to 0 if the machine is at fault. */
pid_t launch_job(const struct job_order *job, const char *sandbox, const struct cgroup_entrance *entrance,
                 int view, int64_t *hold_code, struct error *err);

/* Looks for what would keep a wrapper from executing the job's program. It may be wrong: a wrapper can
 * run the program somewhere else, such as in a container. */
bool launch_check_program(const struct job_order *job, const char *sandbox, struct error *err);
