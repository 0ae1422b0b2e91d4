/* history_index.h: which part of history can hold the jobs that a query wants. */
#pragma once

#include "classad/classad.h"
#include "store/history.h"
#include "store/store.h"

/* What the indexes keep of a job that leaves the queue now. */
struct history_times history_times_of(const struct classad *job);

/* Every job of which a constraint is true is within these. */
struct history_limits {
    char *owner; /* NULL for any; letter case aside */
    bool has_range;
    struct job_range range;
    struct history_window window;
};

/* Reads the comparisons of ClusterId, ProcId, Owner, CompletionDate, QDate and EnteredCurrentStatus with
 * constants that the constraint joins by "&&". The clock counts as a constant. */
struct history_limits history_limits_of(const char *constraint);
void history_limits_release(struct history_limits *limits);

/* Whether the expression is just "CompletionDate <= TIME", as -completedsince makes it. */
bool history_stop_time(const struct expr *since, int64_t *time);
