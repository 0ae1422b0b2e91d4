/* master.h: the process that starts, restarts and stops a host's daemons. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct master_options {
    /* Told once how the start went: a byte for the exit status, then lines for the user. With -1 the lines go
     * to standard error, and the standard streams stay as they are. */
    int outcome_fd;
    /* In the place of an earlier master: nobody is watching, so a daemon that cannot start is tried again. */
    bool is_restart;
    pid_t anchor; /* see anchor.h; or 0 */
};

#define MASTER_RESTART_OPTION "-restart"

/* Returns the exit status. */
int master_run(struct master_options options);
