/* cgroups.h: gets jobs a place for their cgroups, while the master may still be root. */
#pragma once

#include "cgroup/subtree.h"
#include "config/config.h"

struct job_cgroups {
    struct cgroup_subtree *subtree; /* NULL if jobs are polled, or it is the warden's */
    struct error why_not;           /* its text is "" if this host runs no jobs */
    pid_t companion;                /* given: our parent, if it is waiting for us to start */
    pid_t anchor;                   /* given: see anchor.h; 0 if jobs live in our own cgroup */
    struct strings for_keepers;     /* the anchor's cgroups */
};

/* Tells our children the outcome through the environment. RUN must exist. Only an anchor can make it fail. */
bool job_cgroups_take(struct job_cgroups *cgroups, const struct config *config, uid_t owner,
                      struct error *err);
void job_cgroups_log(const struct job_cgroups *cgroups);
/* They stay if another master, or the warden, is to take our place. */
void job_cgroups_release(struct job_cgroups *cgroups, bool are_passed_on);
