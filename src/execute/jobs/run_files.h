/* run_files.h: when a run's files move, and what becomes of the run afterwards. One move is under way at a
 * time, and one that fails for want of the access point is tried again.
 *
 * Any of these calls may end the run.
 */
#pragma once

#include "execute/jobs/run.h"

/* Enters the phase, which is RUN_FETCHING or RUN_RETURNING. */
void run_files_move(struct run *run, enum run_phase phase, enum transfer_purpose purpose);
/* Whether the job's standard streams go home while it runs. */
bool run_files_has_streams(const struct run *run);
/* Does nothing if they do not, or have begun to. */
void run_files_begin_streaming(struct run *run);
/* For a job that has been stopped, and whose last transfer must not keep its slot for ever. */
void run_files_limit_parting(struct run *run);

void run_hear_agent(struct run *run, const struct msg_files_moved *moved);
