/* workers.h: threads for work that may block, made on demand and reused. Only the loop's thread calls these.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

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

struct workers *workers_new(struct event_base *loop);
/* Waits for the tasks that have been started, however long they hang, and does not call their "done". */
void workers_free(struct workers *workers);
struct event_base *workers_loop(const struct workers *workers);

/* The task never waits for another: any limit is the caller's business. */
void workers_start(struct workers *workers, struct task *task);
/* Whether any task's "done" is yet to be called. */
bool workers_are_busy(const struct workers *workers);
