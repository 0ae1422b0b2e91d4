/* logged_jobs.h: job ads made from the events of a log, as far as it tells of them. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "eventlog/scanner.h"

/* Set "common", the borrowed parent of every job, which may be NULL, and zero the rest. */
struct logged_jobs {
    struct classad *common;
    VEC(struct classad *) ads; /* in order of appearance */
    struct intmap by_id;
};

void logged_jobs_release(struct logged_jobs *jobs);
#define AUTO_LOGGED_JOBS __attribute__((cleanup(logged_jobs_release)))

/* A log_visitor, whose context is the jobs. */
void logged_jobs_note(const struct log_record *record, void *context);
