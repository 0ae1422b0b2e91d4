/* description.h: gives a node's submit description to the submit language. Paths are from the current
 * directory. */
#pragma once

#include "dag/dag.h"
#include "submit/submit.h"

/* The settings borrow from the DAG. */
void description_add_vars(const struct dag_node *node, const struct config *config,
                          struct submit_settings *settings);
/* Reads all of it, and finishes the submit. */
bool description_read(const struct dag_description *description, struct submit *submit, struct error *err);
