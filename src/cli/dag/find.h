/* find.h: the jobs that are DAGs, in the queue or in history, and what is recorded of them. */
#pragma once

#include "client/jobs.h"
#include "dag/progress.h"

struct found_jobs {
    struct found_job *items;
    size_t count, capacity;
};

void found_jobs_release(struct found_jobs *jobs);

/* "name" is a job's id, or a DAG file, of which the latest run is meant. NULL means the user's outermost DAGs
 * in the queue, or else the latest in history. Finding none is no error. */
bool find_dags(const struct config *config, const char *name, struct found_jobs *found, struct error *err);
/* The caller owns the ad. */
bool find_job(struct channel *channel, struct job_id id, struct found_job *found, struct error *err);

/* Both are NULL if the DAG has not begun. */
struct dag_view {
    struct dag *dag;
    struct dag_progress *progress;
};

bool dag_view_load(struct channel *channel, const struct classad *job, struct dag_view *view,
                   struct error *err);
void dag_view_release(struct dag_view *view);
