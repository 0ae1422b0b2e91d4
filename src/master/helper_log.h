/* helper_log.h: what helpers write to their standard error goes into the master's log, and so is
 * bounded with it. A helper never waits for the master: a line that finds no room, or no master, is lost. */
#pragma once

struct event_base;
struct helper_log;

struct helper_log *helper_log_new(struct event_base *loop);
void helper_log_free(struct helper_log *log);

/* The standard error of every helper, borrowed; -1 if it could not be made. */
int helper_log_fd(const struct helper_log *log);
