/* place.h: where one cgroup is, which in version 1 means a directory in each of several hierarchies. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* How the master tells its children where jobs' cgroups go, as cgroup_place_print writes it. */
#define CGROUP_PLACE_VARIABLE "KUNTUR_JOB_CGROUPS"

enum cgroup_controller {
    CGROUP_MEMORY,
    CGROUP_CPU,
    CGROUP_CPUACCT,
    CGROUP_FREEZER,
    CGROUP_CONTROLLER_COUNT
};

/* Zeroed is nowhere. Controllers that share a hierarchy have equal paths. */
struct cgroup_place {
    int version;
    char *paths[CGROUP_CONTROLLER_COUNT];
};

/* Visits each different path once. */
#define CGROUP_PLACE_FOREACH(index, place) \
    for (size_t index = 0; index < CGROUP_CONTROLLER_COUNT; index = cgroup_place_next(place, index))
size_t cgroup_place_next(const struct cgroup_place *place, size_t index);

void cgroup_place_release(struct cgroup_place *place);
#define AUTO_PLACE __attribute__((cleanup(cgroup_place_release)))

/* From a process's "cgroup" and "mountinfo" files. The version is that which has the memory controller. */
bool cgroup_place_find(const char *membership, const char *mounts, struct cgroup_place *place,
                       struct error *err);
/* From the same files: appends the directory in each hierarchy that is mounted. */
void cgroup_directories_find(const char *membership, const char *mounts, struct strings *directories);
struct cgroup_place cgroup_place_child(const struct cgroup_place *parent, const char *name);

/* The caller owns the result. */
char *cgroup_place_print(const struct cgroup_place *place) NEVER_NULL;
/* Any other text, such as "", gives nowhere. */
struct cgroup_place cgroup_place_parse(const char *text);

/* Directories that are there already will do. */
bool cgroup_place_make(const struct cgroup_place *place, struct error *err);
/* Returns whether it is gone. Whatever holds a process stays. */
bool cgroup_place_remove(const struct cgroup_place *place);
