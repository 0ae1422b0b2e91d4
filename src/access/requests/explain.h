/* explain.h: what the access point knows of a job beyond its ad, as attributes that src/why puts into words.
 */
#pragma once

#include "access/clients.h"
#include "base/job.h"

/* Answers at once, with no attributes if the job is not in the queue. */
void explain_job(struct client *client, struct job_id id);
