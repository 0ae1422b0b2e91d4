/* subtree.h: the part of the master's own cgroup, or its anchor's, in which its jobs' cgroups are made.
 *
 * In version 2 a cgroup that divides memory among its children can hold no process itself, so the master
 * moves to a leaf of the subtree, and can do so only if no stranger shares its cgroup.
 */
#pragma once

#include <sys/types.h>

#include "cgroup/place.h"

struct subtree_wish {
    const char *base; /* it is named BASE.KEY */
    uint64_t key;     /* tells the pools of one cgroup apart */
    uid_t owner;
    pid_t companion; /* another process of ours in our cgroup, or 0 */
    pid_t anchor;    /* if not 0, the subtree is in this process's cgroup, and we stay where we are */
};

struct cgroup_subtree;

/* Makes it, or takes it over from an earlier master. Also removes those of this base that nobody uses. */
struct cgroup_subtree *cgroup_subtree_take(const struct subtree_wish *wish, struct error *err);
const struct cgroup_place *cgroup_subtree_place(const struct cgroup_subtree *subtree);

/* Removes as much as we still have the right to, unless a job, another master or an anchor is using it. */
void cgroup_subtree_remove(struct cgroup_subtree *subtree);
void cgroup_subtree_free(struct cgroup_subtree *subtree);
