/* dot.h: a workflow drawn for Graphviz, with its nodes coloured by state. */
#pragma once

#include <stdio.h>

#include "dag/progress.h"

/* "header" is Graphviz's own language, to go before the nodes; it may be empty. A dependency of many on many
 * is drawn through one point, so that the drawing is linear in the DAG's file. */
void dot_print(const struct dag_progress *progress, const char *title, struct bytes header, FILE *out);
