/* jobs.h: naming a job, finding it wherever it is by now, and what every client reads from its ad. */
#pragma once

#include "base/job.h"
#include "client/client.h"

struct job_id job_id_of(const struct classad *job);
/* In whichever syntax the job has them; borrowed. */
const char *job_arguments(const struct classad *job);

/* A job or a whole cluster, as a query's targets and as a constraint. The caller owns the results. */
char *job_id_target(struct job_id id) NEVER_NULL;
char *job_id_constraint(struct job_id id) NEVER_NULL;

struct found_job {
    struct classad *ad; /* NULL if there is none */
    bool is_queued;
};

/* Looks in the queue, and then in history. "projection" may be NULL. The caller owns the ad. */
bool client_find_job(struct channel *access, struct job_id id, const char *projection,
                     struct found_job *found, struct error *err);
