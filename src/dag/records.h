/* records.h: a workflow's lasting state, as a series of records. Its engine writes most, and its access point
 * one for each job that ends, each in the same commit as the change to the queue that it tells of.
 *
 * A node's record is its whole state, so the last one counts. It goes by name, so that a DAG's files may be
 * edited while it is held. Which nodes are ready or futile follows from the others, and is not stored.
 */
#pragma once

#include "dag/progress.h"
#include "protocol/workflow.h"

struct record {
    enum record_kind kind;
    struct unpacker fields;
};

/* Returns false at the end. */
bool record_next(struct unpacker *in, struct record *record);

/* One go at a DAG. Its job has several only if on_exit_remove sends it round again. */
struct dag_run {
    int64_t started_at;
    char *rescue_file; /* that it began from, or NULL; the run owns it */
    int64_t rescue_number, next_rescue_number;
    enum dag_status status;
    bool is_provisioned;
    bool is_stopped; /* by an abort, a removal or a halt: only the final node may still start */
    bool is_over;
    int32_t exit_code;   /* once it is stopped or over */
    int64_t completions; /* the job's NumJobCompletions when it was over */
};

/* Earlier records no longer count. */
void record_run_begun(struct buffer *out);
void record_run(struct buffer *out, const struct dag_run *run);
void record_shape(struct buffer *out, const struct dag *dag);
void record_node(struct buffer *out, const struct dag_progress *progress, uint32_t node);
/* Lets an engine find out whether a commit whose answer was lost took place. */
void record_commit(struct buffer *out, uint64_t mark);
bool records_hold_commit(struct bytes records, uint64_t mark);

/* What the records say of the last run. They are borrowed. */
struct run_records {
    bool has_begun;
    struct dag_run run; /* the caller frees its rescue_file */
    struct bytes shape, records;
};

struct run_records records_of_last_run(struct bytes records);
/* Into a new progress. The jobs that have yet to end have no status. */
void records_restore(const struct run_records *last, struct dag_progress *progress);

/* For onlookers, who need none of the DAG's files. The caller owns both results, of which the second borrows
 * the first. Of jobs, they tell only each node's cluster. The error is ERROR_NOT_FOUND if the DAG has not
 * begun. */
bool dag_records_view(struct bytes records, struct dag **dag, struct dag_progress **progress,
                      struct error *err);
