/* slot_job.h: what a slot's ad says of the job that runs there. */
#pragma once

#include "execute/jobs/run.h"

void slot_job_publish(const struct run *run);
/* Also brings the job's own ad up to date, for policy to read. */
void slot_job_publish_usage(struct run *run);
/* Once it has run for a second: its age, and how long it is still safe from eviction. */
void slot_job_publish_times(const struct run *run);
void slot_job_publish_rank(struct slot *slot, const struct classad *job);
void slot_job_clear(struct slot *slot);
