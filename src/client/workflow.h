/* workflow.h: a DAG's records, which its access point keeps for as long as it keeps the DAG's job, in the
 * queue or in history. See dag/records.h. */
#pragma once

#include "client/client.h"

/* A constraint that is true of the jobs that run DAGs. */
#define IS_DAG "JobUniverse == 7 && regexp(\"(^| )-dag \", Arguments ?: (Args ?: \"\"), \"i\")"

/* Its first DAG file, as it was named; NULL if the job is no DAG. The caller owns the result. */
char *job_dag_file(const struct classad *job);

/* Appends what lies between these offsets; "to" may be -1, for all. A DAG that has never run has none. */
bool workflow_read_records(struct channel *channel, int32_t dag, int64_t from, int64_t to, struct buffer *out,
                           struct error *err);
