/* summary.h: how a DAG stands, and why what has failed did. docs/reference/json.md lists the members. */
#pragma once

#include <jansson.h>

#include "cli/dag/find.h"

/* It details at most "limit" failed nodes and as many held jobs, sub-DAGs' included; the rest are counted. */
json_t *dag_summarize(struct channel *channel, const struct found_job *job, int64_t limit, struct error *err);

/* For people. */
void dag_summary_print(const json_t *summary, bool in_colour, struct buffer *out);
