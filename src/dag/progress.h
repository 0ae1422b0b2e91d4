/* progress.h: how far a workflow has come: the state of each node, and what follows from it for the others.
 */
#pragma once

#include "base/job.h"
#include "dag/dag.h"

/* The numbers of both are HTCondor's. */
enum node_state {
    NODE_UNREADY,
    NODE_READY,
    NODE_PRERUN,
    NODE_SUBMITTED,
    NODE_POSTRUN,
    NODE_DONE,
    NODE_FAILED,
    NODE_FUTILE,
    NODE_STATE_COUNT
};

enum dag_status {
    DAG_OK,
    DAG_ERROR,
    DAG_NODE_FAILED,
    DAG_ABORTED,
    DAG_REMOVED,
    DAG_CYCLE,
    DAG_HALTED
};

/* A part of a node returns its exit code, or minus its signal, or one of these. */
enum {
    RETURN_NOT_SUBMITTED = -1001,
    RETURN_REMOVED = -1002,
    RETURN_SKIPPED = -1004,
    RETURN_UNKNOWN = INT32_MIN /* of a job that has not ended */
};

static inline bool return_is_signal(int32_t value)
{
    return value < 0 && value > RETURN_NOT_SUBMITTED;
}

struct job_counts {
    int64_t submitted, idle, running, held, succeeded, failed; /* a held job is not also idle */
};

struct node_job {
    int32_t value;
    uint16_t holds;
    uint8_t status; /* enum job_status */
};

struct node_progress {
    /* Of this try, from its submission until the node leaves NODE_POSTRUN. */
    struct node_jobs {
        struct job_counts counts;
        bool has_failed; /* more of them have than it tolerates */
        struct node_job of[];
    } * jobs;
    char *failure; /* why its last try failed, for people; NULL if none has. It may run over several lines */
    int32_t retry;
    int32_t cluster, job_count; /* of the last try; 0 if it submitted nothing */
    int32_t failed_proc;        /* of the job that failed it; -1 if none did */
    int32_t value;              /* what its last part returned */
    int32_t pre_value;
    uint32_t unmet; /* dependencies */
    uint8_t state;
    bool is_past_pre : 1;
    bool is_past_post : 1; /* only as a run is taken over, and so never stored */
    bool was_stopped : 1;  /* it failed only because the DAG was aborted or removed */
};

struct dag_progress {
    const struct dag *dag;
    struct node_progress *nodes;
    int64_t in_state[NODE_STATE_COUNT]; /* without service nodes, as is the total */
    int64_t total;
    struct job_counts jobs;
    enum dag_status status;
    int64_t started_at; /* on the wall clock */

    /* Told of every change of state, if set. */
    void (*on_change)(void *context, uint32_t node, enum node_state before);
    void *context;
    struct dependency_progress *dependencies;
    struct intmap by_cluster; /* the nodes that have "jobs" */
};

/* Borrows the DAG. Its nodes that are marked as done are so, and those that wait for none are ready, but for
 * the final one. */
struct dag_progress *dag_progress_new(const struct dag *dag);
void dag_progress_free(struct dag_progress *progress);
DEFINE_CLEANUP(struct dag_progress *, dag_progress_free)

/* The last three states are for good. They make other nodes ready or futile. */
void dag_progress_set(struct dag_progress *progress, uint32_t node, enum node_state state);
/* Whether it has failed, but has children and all of them go on without it. */
bool dag_progress_is_excused(const struct dag_progress *progress, uint32_t node);
/* The failed nodes, as this node is told of them: the final one does not hear of those that were stopped. */
int64_t dag_progress_failures_for(const struct dag_progress *progress, uint32_t node);

static inline bool node_state_is_final(enum node_state state)
{
    return state >= NODE_DONE;
}
