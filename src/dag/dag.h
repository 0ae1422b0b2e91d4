/* dag.h: a workflow as its files describe it, with includes and splices resolved. It owns all that it points
 * to.
 *
 * There may be millions of nodes. A PARENT line is one dependency however many it names, so that memory is
 * linear in the file.
 */
#pragma once

#include "base/map.h"
#include "base/pack.h"
#include "base/text.h"

enum {
    DAG_MAX_NODES = 10 * 1000 * 1000,
    DAG_MAX_ENDS = 50 * 1000 * 1000, /* parents and children, summed over the dependencies */
    DAG_MAX_NAME_BYTES = 1024,       /* with its splices' prefixes */
};

enum node_kind {
    NODE_JOB,
    NODE_SUBDAG,
    NODE_FINAL,
    NODE_SERVICE,
    NODE_PROVISIONER
};

enum script_kind {
    SCRIPT_PRE,
    SCRIPT_POST,
    SCRIPT_HOLD,
    SCRIPT_KIND_COUNT
};

static inline const char *script_kind_name(enum script_kind kind)
{
    return kind == SCRIPT_PRE ? "PRE" : kind == SCRIPT_POST ? "POST" : "HOLD";
}

/* A line of a DAG file. */
struct dag_place {
    const char *file;
    int32_t line;
};

struct dag_script {
    const char *command; /* the program and its arguments, between blanks */
    bool defers;
    int32_t defer_status, defer_seconds;
    const char *debug_file; /* may be NULL */
    bool debugs_output, debugs_error;
};

enum var_place {
    VAR_AS_CONFIGURED,
    VAR_PREPEND,
    VAR_APPEND
};

struct dag_var {
    const char *name, *value; /* "+X" is spelled "My.X", and the value's escapes are resolved */
    enum var_place place;
};

/* What a node submits. Nodes may share one. */
struct dag_description {
    const char *file; /* a submit file or, for a sub-DAG, its DAG file; for inline text, the file it is in */
    const char *text; /* NULL unless it is inline; it may lack a queue statement */
    int32_t line;     /* of the text's first line */
};

struct dag_category {
    const char *name;
    uint32_t index;
    int32_t max_nodes; /* -1 is no limit */
};

enum on_failed_jobs {
    FAILED_JOBS_AS_CONFIGURED,
    FAILED_JOBS_REMOVE_REST,
    FAILED_JOBS_AWAIT_REST
};

struct dag_node {
    const char *name;      /* with its splices' prefixes */
    const char *directory; /* absolute, or from the DAG's own; "" is that one */
    const struct dag_description *description;
    const struct dag_script *scripts[SCRIPT_KIND_COUNT];
    const struct dag_category *category;
    const char *save_point; /* a path from the DAG's directory, with every default applied; or NULL */
    const struct dag_var_link *vars, *shared_vars; /* see dag_visit_vars */
    struct dag_place place;

    int32_t priority;
    int32_t retries, unless_exit;
    int32_t abort_on, abort_return;
    int32_t pre_skip;  /* 0 is none */
    int32_t tolerance; /* of failed jobs; -1 is as configured */
    uint8_t kind;      /* enum node_kind */
    uint8_t on_failed_jobs;
    bool is_noop : 1, is_done : 1;
    bool has_unless_exit : 1, aborts : 1, has_abort_return : 1, tolerance_is_percent : 1;
};

/* How many of a try's jobs may fail, which is never all. */
static inline int64_t dag_tolerated_failures(const struct dag_node *node, int64_t jobs, int64_t configured)
{
    int64_t tolerance = node->tolerance < 0          ? configured
                        : node->tolerance_is_percent ? jobs * node->tolerance / 100
                                                     : node->tolerance;
    return MIN(tolerance, jobs - 1);
}

/* Places among the nodes, or among the dependencies. */
struct dag_indexes {
    const uint32_t *items;
    size_t count;
};

/* Each child waits for every parent. Neither side is empty or names a node twice. */
struct dag_dependency {
    struct dag_indexes parents, children;
    bool is_weak; /* a parent that has failed will do */
};

struct dag_status_file {
    const char *path; /* NULL if there is none */
    int32_t least_seconds;
    bool always_updates;
};

struct dag_dot_file {
    const char *path, *header_path; /* either may be NULL */
    bool updates, overwrites;
};

struct dag {
    VEC(struct dag_node) nodes; /* in the order written */
    VEC(struct dag_dependency) dependencies;
    VEC(const struct dag_category *) categories;
    const struct dag_node *final, *provisioner; /* may be NULL */

    size_t splice_count;

    struct dag_status_file status_file;
    struct dag_dot_file dot_file;
    const char *jobstate_log; /* may be NULL */

    struct dag_storage *storage;
};

void dag_free(struct dag *dag);
DEFINE_CLEANUP(struct dag *, dag_free)

/* NULL if there is none. */
const struct dag_node *dag_find(const struct dag *dag, const char *name);

static inline uint32_t dag_index(const struct dag *dag, const struct dag_node *node)
{
    return (uint32_t)(node - dag->nodes.items);
}

/* Only these have dependencies, and only these are meant by ALL_NODES. */
static inline bool dag_is_ordinary(const struct dag_node *node)
{
    return node->kind == NODE_JOB || node->kind == NODE_SUBDAG;
}

/* The dependencies in which the node is a child, and those in which it is a parent. */
struct dag_indexes dag_waits_for(const struct dag *dag, uint32_t node);
struct dag_indexes dag_holds_up(const struct dag *dag, uint32_t node);

/* For each node, the number of nodes on the longest path that ends with it; 0 if it is in or below a cycle.
 * The caller owns the result. */
uint32_t *dag_levels(const struct dag *dag) NEVER_NULL;

/* Appends each parent once, between commas. Returns false, quickly, if that takes more than "limit" bytes. */
bool dag_print_parents(const struct dag *dag, uint32_t node, size_t limit, struct buffer *out);

/* In the order in which they apply, those of ALL_NODES included. Of several with one name, only the last. */
void dag_visit_vars(const struct dag_node *node, void (*visit)(const struct dag_var *var, void *context),
                    void *context);

/* The shape is the nodes' names, kinds, is_noop and is_done, the dependencies, and nothing else. It is
 * stored, so its form only grows at the end. */
void dag_encode_shape(const struct dag *dag, struct buffer *out);
struct dag *dag_decode_shape(struct bytes shape, struct error *err);
