/* job_tree.h: jobs in the order of -dag, each node beneath the DAG that submitted it. */
#pragma once

#include "classad/reader.h"

#define JOB_TREE_READS "ClusterId DAGManJobId DAGNodeName"

struct job_tree;

struct job_tree *job_tree_new(void);
void job_tree_free(struct job_tree *tree);
DEFINE_CLEANUP(struct job_tree *, job_tree_free)

/* A classad_visitor, whose context is the tree. Jobs come in order of id. */
bool job_tree_add(struct classad *job, void *context);
/* A node gains TreeLabel: its name, indented by its depth. */
void job_tree_visit(struct job_tree *tree, classad_visitor *visit, void *context);
