/* engine.h: what the parts of a running workflow share. There is one thread, which may block. */
#pragma once

#include "classad/classad.h"
#include "dag/records.h"
#include "dagman/ledger.h"
#include "dagman/link.h"
#include "dagman/ready_line.h"
#include "dagman/reports.h"
#include "dagman/scripts.h"

/* HTCondor's. Any other sends the job round again. */
enum {
    EXIT_DAG_FAILED = 1,
    EXIT_DAG_REMOVED = 2,
    EXIT_DAG_INTERRUPTED = 3
};

struct engine {
    const struct dag_options *options;
    struct dag_settings *settings;
    struct job_id id;
    struct classad *job; /* its own */
    char *directory;
    int directory_fd, lock_fd;

    struct dag *dag;
    struct dag_progress *progress;
    struct dag_run run;
    int64_t throttles[THROTTLE_COUNT];
    bool is_halted, is_removed, wants_rescue_file;
    int64_t stop_by; /* how long the jobs of a stopped DAG are waited for */

    VEC(uint32_t) starting; /* nodes that have become ready, of which the first "started" are dealt with */
    size_t started;
    struct ready_line *line;
    struct scripts *scripts;
    VEC(struct job_id) removals;
    struct ledger ledger;

    struct link *link;
    struct reports *reports;
};

static inline bool engine_knob(const struct engine *engine, enum knob_id knob)
{
    return config_bool(engine->settings->config, knob);
}

static inline const struct dag_node *engine_node(const struct engine *engine, uint32_t node)
{
    return &engine->dag->nodes.items[node];
}

static inline bool throttle_allows(const struct engine *engine, enum dag_throttle throttle, int64_t count)
{
    return !engine->throttles[throttle] || count < engine->throttles[throttle];
}

#define REPORT(engine, step_kind, index, ...) \
    reports_step((engine)->reports, &(struct step){.kind = (step_kind), .node = (index), __VA_ARGS__})

/* Runs the call in the node's directory. */
bool engine_in_directory(const struct engine *engine, uint32_t node,
                         bool (*call)(void *context, struct error *err), void *context, struct error *err);
