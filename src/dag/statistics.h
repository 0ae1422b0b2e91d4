/* statistics.h: the size and form of a workflow, under the names that HTCondor's checker gives them. */
#pragma once

#include "classad/classad.h"
#include "dag/dag.h"

/* HTCondor puts a join node into each dependency that has several parents and several children. They are
 * counted on request, though none is needed here. A DAG with a cycle has no height or width. */
void dag_add_statistics(const struct dag *dag, bool counts_join_nodes, struct classad *ad);
