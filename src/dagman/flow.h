/* flow.h: what happens to a node next, and when a workflow is over. */
#pragma once

#include "dagman/engine.h"

/* Takes up every node where the progress has it. */
void flow_begin(struct engine *engine);
/* Gives nodes that have become ready to their scripts or to the line, as many as suit one commit. */
void flow_start_nodes(struct engine *engine);

/* "said" is the end of its standard error, or why it could not run. */
void flow_script_ended(struct engine *engine, uint32_t node, enum script_kind kind, int32_t value,
                       const char *said);
/* For good. */
void flow_submit_failed(struct engine *engine, uint32_t node, const char *why);
void flow_job_changed(struct engine *engine, struct job_change change);
void flow_job_ended(struct engine *engine, struct job_end end);

/* Ends what is under way, the final node too, and starts nothing more but that node if it has yet to. */
void flow_stop(struct engine *engine, enum dag_status status, int32_t exit_code);
/* Nothing holds the final node back. */
bool flow_can_halt(const struct engine *engine);
/* Once nothing more can happen, starts the final node, and after that marks the run as over. */
void flow_conclude(struct engine *engine, int64_t now);
