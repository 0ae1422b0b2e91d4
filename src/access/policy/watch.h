/* watch.h: carries out policy. A job is looked at when it changes, and again later only if its verdict read
 * the clock or has a deadline; the queue is never swept on a timer. */
#pragma once

#include "access/access.h"
#include "access/policy/policy.h"
#include "access/queue.h"

struct watch *watch_new(struct access *access);
void watch_free(struct watch *watch);
void watch_reconfigure(struct watch *watch);

/* Holds, releases or removes the job as policy says. Returns whether it is finished and free to leave. */
bool watch_apply(struct watch *watch, struct job *job);
void watch_forget(struct watch *watch, struct job *job);

struct policy *watch_policy(const struct watch *watch);
