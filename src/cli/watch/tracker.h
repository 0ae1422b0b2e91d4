/* tracker.h: the states of jobs, kept up to date from their event logs. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "eventlog/follower.h"

/* In the order of the table's columns. */
enum watched_state {
    WATCHED_REMOVED,
    WATCHED_HELD,
    WATCHED_SUSPENDED,
    WATCHED_IDLE,
    WATCHED_INPUT,
    WATCHED_RUNNING,
    WATCHED_OUTPUT,
    WATCHED_DONE,
    WATCHED_STATE_COUNT,
};

static inline bool watched_state_is_active(enum watched_state state)
{
    return state != WATCHED_REMOVED && state != WATCHED_DONE;
}

struct watched_job {
    int32_t proc;
    enum watched_state state;
};

struct watched_cluster {
    int32_t id;
    const char *log;  /* NULL until it has an event */
    char *batch_name; /* NULL if it has none */
    bool is_named;    /* it was asked for by its id or its batch */
    bool is_hidden;   /* a DAG, for which its nodes stand */
    size_t dag_nodes; /* how many it has, if it is a DAG */
    char *nodes_log;  /* of a DAG, until that file exists */
    size_t submitted; /* as the queue has it; 0 if that is not known */
    size_t counts[WATCHED_STATE_COUNT];
    struct intmap jobs; /* by ProcId */
    int64_t changed_at;
};

struct watched_log {
    char *path;
    struct log_follower *follower;
    const struct watched_cluster *dag; /* whose nodes write it, if that is known */
};

/* A zeroed one tracks every job in the logs that it is given. */
struct tracker {
    bool only_named, times_by_reading;
    int64_t first_cluster;
    VEC(struct watched_cluster *) clusters;
    struct intmap by_id;
    VEC(struct watched_log) logs;
    struct strmap by_path;
    const struct watched_log *reading;
};

void tracker_release(struct tracker *tracker);

struct watched_cluster *tracker_cluster(struct tracker *tracker, int32_t id) NEVER_NULL;
/* A log that it already has, by whatever name, is passed over. */
bool tracker_add_log(struct tracker *tracker, const char *path, struct error *err);
/* Reads what the logs have gained. */
bool tracker_update(struct tracker *tracker, struct error *err);
