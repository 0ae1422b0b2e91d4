/* worker.h: a thread that does one blocking task at a time for the event loop. */
#pragma once

#include <stdbool.h>

struct event_base;
struct worker;

/* "work" runs on the thread and then "done" on the loop. What they share needs no lock. */
struct worker *worker_new(struct event_base *loop, void (*work)(void *context), void (*done)(void *context),
                          void *context);
/* Waits for a task in progress, whose "done" is not called. */
void worker_free(struct worker *worker);

bool worker_is_busy(const struct worker *worker);
/* Only when it is not busy. */
void worker_run(struct worker *worker);
