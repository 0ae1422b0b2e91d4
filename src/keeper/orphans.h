/* orphans.h: the processes of a job whose keeper has died, which are no longer anyone's descendants. */
#pragma once

#include <sys/types.h>

/* Kills those that were started with the job's sandbox in their environment, all in their sessions and in
 * "session" (0 for none), and all their descendants. Returns when they are gone, or after a few seconds. */
void orphans_kill(const char *sandbox, pid_t session);
