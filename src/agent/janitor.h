/* janitor.h: clears a user's spool of jobs that have left the queue, also of those that left during a crash.
 */
#pragma once

#include "net/conn.h"
#include "service/workers.h"

struct janitor;

/* Makes the spool, and tells the daemon which jobs have files there. */
struct janitor *janitor_new(struct workers *workers, struct conn *daemon, const char *spool);
void janitor_drop(struct janitor *janitor, struct bytes jobs);
/* The daemon is gone. What is left is found by the next agent. */
void janitor_stop(struct janitor *janitor);
