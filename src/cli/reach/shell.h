/* shell.h: the user's end of a shell or a command in a running job. */
#pragma once

#include "cli/reach/reach.h"

struct shell_request {
    struct reach reach;
    const char *shells;  /* NULL is $SHELL */
    const char *command; /* "" is a login shell */
    bool wants_terminal;
};

/* Returns the exit status: the remote one, 1 if there was no session, or 255 if it was broken off. */
int shell_run(const struct shell_request *request, const struct config *config);
