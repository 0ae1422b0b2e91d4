/* storage.h: how a DAG is built, for the parser and the decoder of shapes. */
#pragma once

#include "dag/dag.h"

/* Chains run from the latest variable to the earliest. */
struct dag_var_link {
    struct dag_var var;
    const struct dag_var_link *earlier;
    uint32_t serial; /* orders a node's own among those of ALL_NODES */
};

struct dag *dag_new(void) NEVER_NULL;

/* All three last as long as the DAG. The first gives zeroed memory. */
void *dag_allocate(struct dag *dag, size_t size) NEVER_NULL;
void *dag_keep(struct dag *dag, const void *data, size_t size) NEVER_NULL;
const char *dag_keep_text(struct dag *dag, const char *text) NEVER_NULL;

/* Copies the name, and gives the rest its defaults. NULL if the name is taken. Other nodes may move. */
struct dag_node *dag_add_node(struct dag *dag, const char *name, enum node_kind kind);

/* Call it once, when every node and dependency is there. */
void dag_finish(struct dag *dag);

/* "node" is a parent of the next step's node, through "dependency". */
struct dag_step {
    uint32_t node, dependency;
};

struct dag_cycle {
    struct dag_step *items;
    size_t count, capacity;
};

/* Fills a zeroed cycle, if there is one. */
bool dag_find_cycle(const struct dag *dag, struct dag_cycle *cycle);
