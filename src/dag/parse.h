/* parse.h: DAGMan's language. It reads files, so every call may block. Errors start with file and line. */
#pragma once

#include "dag/dag.h"

struct dag_files {
    const struct strings *paths; /* several are independent DAGs that run as one */
    bool use_dag_dir;
    bool munges_names;    /* of several: "0.", "1." and so on go before the nodes' names */
    bool allows_any_name; /* DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS */
};

/* Also refuses a cycle. Sub-DAGs are not read, nor are submit files. */
struct dag *dag_parse(const struct dag_files *files, struct strings *warnings, struct error *err);

/* Applies a rescue or save file's DONE and RETRY lines. Names that the DAG lacks are only warned of. */
bool dag_apply_rescue(struct dag *dag, const char *path, struct strings *warnings, struct error *err);

/* What the files say of the DAG's own job, which is needed before the rest can be read. */
struct dag_preamble {
    char *config_file;             /* absolute; NULL if none */
    struct strings job_attrs;      /* "NAME = VALUE" */
    struct strings environment;    /* ENV SET: "NAME=VALUE" */
    struct strings imported_names; /* ENV GET */
};

/* Looks only at CONFIG, SET_JOB_ATTR, ENV and INCLUDE. It fills a zeroed preamble. */
bool dag_read_preamble(const struct dag_files *files, struct dag_preamble *preamble, struct error *err);
void dag_preamble_release(struct dag_preamble *preamble);
