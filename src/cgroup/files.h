/* files.h: the kernel's files of "NAME NUMBER" lines, and the directories of cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

/* The number after the line's first word, which is "name", or with NULL the first number. -1 if none is. */
int64_t figure_in(const char *text, const char *name);

/* Sets errno on failure. */
bool kernel_file_write(const char *directory, const char *name, const char *text);
/* Appends the ids of the processes directly in a cgroup. Sets errno on failure. */
bool cgroup_directory_list(const char *directory, struct strings *pids);
/* With the cgroups beneath it. One that holds a process stays. Returns whether it is gone. */
bool cgroup_directory_remove(const char *directory);
