/* workers.h: threads for work that may block, made on demand and reused. Only the loop's thread calls these.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <sys/queue.h>

#include "base/error.h"

struct event_base;
struct workers;

/* The first member of the struct that holds the work. From the start until "done" that belongs to a thread.
 */
struct task {
    void (*run)(struct task *task);  /* on a thread */
    void (*done)(struct task *task); /* afterwards, on the loop */
    TAILQ_ENTRY(task) link;
};
TAILQ_HEAD(task_list, task);

/* They last as long as the process: a thread that hangs on a path cannot be ended. */
struct workers *workers_new(struct event_base *loop, struct error *err);
struct event_base *workers_loop(const struct workers *workers);

/* The task never waits for another: limits are the business of lane.h. */
void workers_start(struct workers *workers, struct task *task);
bool workers_are_busy(const struct workers *workers);
