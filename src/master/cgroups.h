/* cgroups.h: gets jobs a place for their cgroups, while the master may still be root. */
#pragma once

#include "cgroup/subtree.h"
#include "config/config.h"

struct job_cgroups {
    struct cgroup_subtree *subtree; /* NULL if jobs are polled, or it is the warden's */
    struct error why_not;           /* its text is "" if this host runs no jobs */
    pid_t companion;                /* given: our parent, if it is waiting for us to start */
};

/* Tells our children the outcome through the environment. RUN must exist. */
void job_cgroups_take(struct job_cgroups *cgroups, const struct config *config, uid_t owner);
void job_cgroups_log(const struct job_cgroups *cgroups);
/* They stay if another master, or the warden, is to take our place. */
void job_cgroups_release(struct job_cgroups *cgroups, bool are_passed_on);
