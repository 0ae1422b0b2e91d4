/* dagman.h: the engine that runs a workflow. It is the DAG's job, in the scheduler universe, and so has its
 * owner's rights and environment; its state is kept by the access point, which pushes it the news of its
 * jobs.
 */
#pragma once

#include "base/job.h"
#include "dag/options.h"

/* Returns the job's exit code. */
int dagman_run(const struct dag_options *options, struct job_id job);
