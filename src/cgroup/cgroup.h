/* cgroup.h: the cgroup of a job, in either version. Its figures count from when it was made. */
#pragma once

#include "cgroup/place.h"

struct cgroup_limits {
    int64_t memory_kb; /* 0 is none */
    int64_t cores;     /* its weight when processors are short */
    bool may_swap;
};

/* How a new process gets in. */
struct cgroup_entrance {
    int directory;                      /* for CLONE_INTO_CGROUP, or -1 */
    int files[CGROUP_CONTROLLER_COUNT]; /* or else it writes "0" to each of these */
    size_t file_count;
};

enum cgroup_oom {
    CGROUP_NO_OOM,
    CGROUP_OOM_AT_LIMIT,
    CGROUP_OOM_OUTSIDE, /* the machine, or a cgroup above, ran out */
};

struct cgroup;

/* Borrows the place. Destroys whatever is there first. */
struct cgroup *cgroup_new(const struct cgroup_place *place, struct cgroup_limits limits, struct error *err);
/* Destroys it. */
void cgroup_free(struct cgroup *cgroup);
/* Kills whatever is there and removes it, waiting a few seconds if need be. Returns whether it is gone. */
bool cgroup_destroy(const struct cgroup_place *place);

/* Whether, being empty, it is as good as a new one with these limits. */
bool cgroup_is_like_new(const struct cgroup *cgroup, struct cgroup_limits limits);
const struct cgroup_entrance *cgroup_entrance(const struct cgroup *cgroup);

int64_t cgroup_cpu_us(const struct cgroup *cgroup);
/* What the kernel cannot simply drop: private memory, and shared memory with files on tmpfs. */
void cgroup_read_memory(const struct cgroup *cgroup, int64_t *private_kb, int64_t *shared_kb);
/* Whether the kernel has killed any of its processes for want of memory. */
enum cgroup_oom cgroup_oom(const struct cgroup *cgroup);

/* Returns false if this kernel cannot. */
bool cgroup_set_frozen(struct cgroup *cgroup, bool frozen);
/* Even if it is frozen. */
void cgroup_kill(struct cgroup *cgroup);
