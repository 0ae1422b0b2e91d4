/* supervise.h: runs one of the site's programs for the execute daemon, so that none of its processes is left
 * behind, even if the daemon is killed, and so that a path which hangs holds up only this process.
 *
 * Standard input is a socket to the daemon. A byte from there is a signal for the program, and the end of
 * input stops it. The program has our standard output and error.
 */
#pragma once

#include "base/error.h"

/* Returns when the program and all that it started are gone. "status" is as from waitpid. */
bool supervise(const char *directory, char **argv, int *status, struct error *err);
