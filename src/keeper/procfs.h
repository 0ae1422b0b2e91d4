/* procfs.h: what /proc says of a process. One that has gone reads as missing, or as empty. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct process {
    pid_t pid, session;
    bool is_zombie;
    int64_t user_cpu_us, system_cpu_us; /* with those of the children that it has reaped */
    int64_t image_kb;
};

/* What is resident. Only the last can be dropped and read again. */
struct footprint {
    int64_t private_kb, shared_kb, file_kb;
};

struct pids {
    pid_t *items;
    size_t count, capacity;
};

bool procfs_read(pid_t pid, struct process *process);
/* Pages count in full, however many processes have them. */
struct footprint procfs_footprint(pid_t pid);
/* Lowers a footprint so that each page is divided among the processes that have it. The kernel visits every
 * page for this, which takes about 10 ms for a gigabyte. */
void procfs_apportion(pid_t pid, struct footprint *footprint);
/* Makes it the kernel's first choice when memory runs out. */
void procfs_mark_expendable(pid_t pid);

/* Both append. */
void procfs_list_children(pid_t pid, struct pids *children);
void procfs_list_all(struct pids *all);
/* Whether it was started with exactly this "NAME=VALUE". */
bool procfs_has_variable(pid_t pid, const char *variable);
