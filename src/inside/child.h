/* child.h: starting a process, and hearing of signals and of its end through a descriptor. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct child {
    const char *program; /* searched for in PATH if it has no slash */
    char *const *argv, *const *environment;
    int streams[3];
    const char *terminal; /* in place of the streams; may be NULL */
};

/* It gets a session of its own and default signals. Returns 0 on failure. */
pid_t child_start(const struct child *child, struct error *err);

/* Blocks SIGCHLD or else every signal, and returns a signalfd for those. */
int signals_watch(bool all);
/* The next that has come, or 0. */
int signals_next(int fd);

/* As a shell gives it. */
int exit_status_of(int wait_status);
