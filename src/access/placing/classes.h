/* classes.h: idle jobs, grouped so that all in a class match the same slots in the same order.
 *
 * A class is a submitter and the definitions of every attribute that matching can reach, from the job's side
 * or the pool's. The manager hears of classes and counts, never of jobs.
 */
#pragma once

#include <sys/queue.h>

#include "access/access.h"
#include "access/queue.h"
#include "base/heap.h"

struct job_class {
    uint64_t id, hash;
    struct buffer key;
    struct submitter *submitter;
    struct classad *ad;
    const char *avoided; /* its FailedStartMachines, or NULL */
    bool is_local;       /* see local_jobs.h; it is in no submitter's line */
    struct heap idle;    /* by priority, then id */
    uint32_t line_place;

    /* An empty class stays a while: the manager remembers which slots it has tried. */
    TAILQ_ENTRY(job_class) empty_link;
    int64_t empty_since;

    /* For demand.c. */
    bool changed, defined;
    uint64_t published_idle;
    int32_t published_priority;
};

struct classes *classes_new(struct access *access);
void classes_free(struct classes *classes);

/* Puts the job into its class if it can be started, and else takes it out. Call it after any change. */
void classes_update_job(struct classes *classes, struct job *job);

/* Adds names that the pool's slots read. Jobs are regrouped in the background. */
void classes_add_significant(struct classes *classes, const char *names);
bool classes_are_regrouping(const struct classes *classes);

/* Whether the first job of "a" goes before that of "b". */
bool job_class_before(const void *a, const void *b);

/* How many in its class go before the job, looking at no more than "most" of them. */
size_t job_class_count_ahead(const struct job *job, size_t most);

struct job_class *classes_find(const struct classes *classes, uint64_t id);
const struct intmap *classes_all(const struct classes *classes);

/* The class of the submitter's most urgent job that "fits" accepts, or NULL. "known" fits without asking.
 * Only a few leading classes are tried, so that the cost is bounded; the manager sees to the others. */
struct job_class *classes_best(const struct submitter *submitter, struct job_class *known,
                               bool (*fits)(const struct job_class *class, void *context), void *context);
