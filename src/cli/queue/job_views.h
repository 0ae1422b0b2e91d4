/* job_views.h: the standard tables of condor_q, and the lines above and below them. */
#pragma once

#include "cli/view/listing.h"

enum job_view {
    JOB_VIEW_JOBS,
    JOB_VIEW_BATCHES, /* of the ads that batches.h makes */
    JOB_VIEW_TREE,    /* of those that job_tree.h makes */
    JOB_VIEW_RUNNING,
    JOB_VIEW_IDLE,
    JOB_VIEW_HELD,
    JOB_VIEW_TRANSFERS,
    JOB_VIEW_FACTORIES,
    JOB_VIEW_HOLD_CODES, /* of those that hold_codes.h makes */
    JOB_VIEW_KINDS,      /* of those that analyze.h makes */
};

enum job_clock {
    JOB_CLOCK_CURRENT_RUN,
    JOB_CLOCK_ALL_RUNS,
    JOB_CLOCK_CPU,
};

enum {
    BATCH_OWNER_COLUMN = 0,
    BATCH_NAME_COLUMN = 1,
    BATCH_HOLD_COLUMN = 6,
};

/* Gives the listing the view's columns, or those that the site has configured in their place. */
bool job_view_apply(struct listing *listing, enum job_view view, enum job_clock clock, struct error *err);

/* Both take the summary of a fetch. */
void queue_title_print(const struct listing *listing, const struct classad *summary, struct buffer *out);
void queue_totals_print(const struct listing *listing, const struct classad *summary, struct buffer *out);
