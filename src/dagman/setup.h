/* setup.h: reading a workflow, and finding out where it stands: as this job left it, or as an earlier
 * submission did. */
#pragma once

#include "dagman/engine.h"

/* Whether the job has ended this run, and been sent round again. */
bool setup_is_new_round(const struct engine *engine, const struct dag_run *run);
/* Gives the engine its DAG, progress and run. "last" is NULL for a new run. */
bool setup_workflow(struct engine *engine, const struct run_records *last, bool takes_over,
                    struct error *err);
