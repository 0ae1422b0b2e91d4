/* procfs.h: what /proc says of a process. One that has gone reads as missing, or as empty. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct process {
    pid_t pid, parent, session;
    bool is_zombie;
    int64_t user_cpu_us, system_cpu_us; /* with those of the children that it has reaped */
    int64_t resident_kb, image_kb;
};

struct pids {
    pid_t *items;
    size_t count, capacity;
};

bool procfs_read(pid_t pid, struct process *process);
/* Both append. */
void procfs_list_children(pid_t pid, struct pids *children);
void procfs_list_all(struct pids *all);
/* Whether it was started with exactly this "NAME=VALUE". */
bool procfs_has_variable(pid_t pid, const char *variable);
