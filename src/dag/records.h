/* records.h: a workflow's lasting state, as a series of records. Its engine writes most, and its access point
 * one for each job that ends, each in the same commit as the change to the queue that it tells of. */
#pragma once

#include "dag/progress.h"

/* For onlookers, who need none of the DAG's files. The caller owns both results, of which the second borrows
 * the first. Of jobs, they tell only each node's cluster. The error is ERROR_NOT_FOUND if the DAG has not
 * begun. */
bool dag_records_view(struct bytes records, struct dag **dag, struct dag_progress **progress,
                      struct error *err);
