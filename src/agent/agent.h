/* agent.h: the user agent. It runs as one user beside one daemon, and does all that daemon's reading and
 * writing of the user's files: event logs (log_writer.h) and both ends of transfers (file_server.h, mover.h).
 *
 * Its loop never touches a user's path. That is left to threads, so a hung path stalls only the jobs that use
 * it.
 */
#pragma once

#include "config/config.h"

/* Serves the daemon on that socket until it closes, and then ends the process. Returns only if it cannot
 * start. */
void agent_serve(const struct config *config, int fd, struct error *err);
