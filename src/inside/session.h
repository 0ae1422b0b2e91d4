/* session.h: the job's end of condor_ssh_to_job: a shell on a terminal, or a command on pipes. */
#pragma once

#include "line/line.h"

/* Runs what is asked for in our directory and environment. If the caller hangs up, that gets SIGHUP. */
void session_serve(struct line *line, const char *job_pid);

/* Is an interactive job: waits a while for the first session, and then until none is left. */
int sessions_await(void);
