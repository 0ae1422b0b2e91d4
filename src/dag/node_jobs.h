/* node_jobs.h: keeps count of the jobs of each node's present try. It decides nothing. */
#pragma once

#include "dag/progress.h"
#include "protocol/workflow.h"

/* The jobs have no status yet. */
void node_jobs_add(struct dag_progress *progress, uint32_t node, int32_t cluster, int32_t count);
/* For jobs that were never queued after all. */
void node_jobs_withdraw(struct dag_progress *progress, uint32_t node);
/* Their ends stay in the DAG's counts. Does nothing if the node has none. */
void node_jobs_forget(struct dag_progress *progress, uint32_t node);

/* NULL unless it is one of the DAG's, and has yet to end. */
struct node_job *node_jobs_find(const struct dag_progress *progress, struct job_id job, uint32_t *node);
void node_jobs_set_status(struct dag_progress *progress, uint32_t node, struct node_job *job,
                          enum job_status status);
/* The first that fails gives the node its value. Returns false if the job was not found. */
bool node_jobs_end(struct dag_progress *progress, struct job_end end, uint32_t *node);
