/* parse.h: DAGMan's language. It reads files, so every call may block. Errors start with file and line. */
#pragma once

#include "dag/dag.h"

enum {
    DAG_MAX_NESTING = 100,                  /* of includes and splices */
    DAG_MAX_TEXT_BYTES = 1024 * 1024 * 1024 /* with each include and splice written out */
};

struct source;

struct dag_files {
    const struct strings *paths; /* several are independent DAGs that run as one */
    bool use_dag_dir;
    bool munges_names;    /* of several: "0.", "1." and so on go before the nodes' names */
    bool allows_any_name; /* DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS */
    int64_t strictness;   /* DAGMAN_USE_STRICT: the higher, the more warnings are errors */
                          /* NULL is source_from_file. */
    bool (*read)(struct source *source, const char *path, struct error *err);
};

/* Also refuses a cycle. Sub-DAGs are not read, nor are submit files. */
struct dag *dag_parse(const struct dag_files *files, struct strings *warnings, struct error *err);

struct dag_problem {
    struct dag_place place; /* its line is 0 if the file cannot be read */
    const char *command;    /* NULL if none is known */
    const char *text;
    enum error_kind kind;
    int os_errno;
    bool is_cycle;
};

struct dag_findings {
    VEC(struct dag_problem) problems;
    struct strings warnings;
};

/* Reads on until it has "most" problems, and returns as much of the DAG as it understood, which must not be
 * run if there are any. The problems' strings belong to that DAG. */
struct dag *dag_check(const struct dag_files *files, size_t most, struct dag_findings *findings) NEVER_NULL;
void dag_findings_release(struct dag_findings *findings);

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
