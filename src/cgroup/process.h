/* process.h: the cgroups that a process is in. In both functions that read them, pid 0 is ourselves. */
#pragma once

#include <sys/types.h>

#include "cgroup/place.h"

bool cgroup_place_of(pid_t pid, struct cgroup_place *place, struct error *err);

/* Appends its directory in every mounted hierarchy, including those that only a service manager uses. */
bool cgroup_directories_of(pid_t pid, struct strings *directories, struct error *err);
/* Moves this process into each. */
bool cgroup_directories_enter(const struct strings *directories, struct error *err);
