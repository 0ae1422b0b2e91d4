/* succession.h: at an access point, one agent at a time writes a user's logs and output. One that was slow or
 * frozen when its daemon died would otherwise carry out its last orders after the next agent had. */
#pragma once

#include <stdbool.h>

struct succession {
    char *path; /* of the lock, in the user's spool; NULL if none is held */
    int fd;
};

/* Waits a moment for the earlier agent to end, and kills it if it does not. Returns false if our own daemon
 * has gone, which makes us the earlier one. */
bool succession_take(struct succession *succession, const char *spool, int daemon_fd);
void succession_release(struct succession *succession);
