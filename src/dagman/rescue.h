/* rescue.h: what one submission of a workflow leaves for the next: rescue files, save points and its nodes'
 * log. */
#pragma once

#include "dag/options.h"
#include "dag/progress.h"
#include "protocol/workflow.h"

struct rescue_plan {
    char *file;          /* to start from; NULL if none. The caller frees it */
    int64_t number;      /* of that file; 0 if it is none, or not numbered */
    int64_t next_number; /* of the one to write; 0 if none may be */
};

/* For a new submission. Renames the rescue files that it passes over. Doing it again gives the same plan. */
bool rescue_choose(const struct dag_settings *settings, struct rescue_plan *plan, struct error *err);
/* Durably. */
bool rescue_write(const struct dag_settings *settings, const struct dag_progress *progress, int64_t number,
                  struct error *err);
bool rescue_write_save_point(const struct dag_settings *settings, const struct dag_progress *progress,
                             uint32_t node, struct error *err);

/* What the nodes' log shows of a node's last try. It is zeroed if the log shows none. */
struct logged_try {
    int32_t cluster, retry;
    uint32_t submitted, failed; /* of its jobs */
    VEC(struct job_end) ends;
    int32_t verdict; /* of its POST script, or 0 for PRE_SKIP */
    bool has_verdict;
    bool has_succeeded; /* never of a final, service or provisioner node, which belong to every run */
};

/* After a submission that left no rescue file, be it HTCondor's: visits every node. */
typedef void try_visitor(uint32_t node, const struct logged_try *try, void *context);
bool rescue_read_tries(const struct dag_settings *settings, const struct dag *dag, try_visitor *visit,
                       void *context, struct error *err);
/* Append the events that only the engine can add to that log. "job" is the node's last, or 0.0. */
void rescue_print_post_event(const struct dag *dag, uint32_t node, struct job_id job, int32_t value,
                             struct buffer *out);
void rescue_print_skip_event(const struct dag *dag, uint32_t node, struct buffer *out);
/* Submit and terminate. */
void rescue_print_noop_events(const struct dag *dag, uint32_t node, struct buffer *out);
