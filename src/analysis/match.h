/* match.h: why jobs and slots do or do not match, as numbers. Nothing here prints, and priorities are left
 * out. */
#pragma once

#include "analysis/job_kinds.h"

enum {
    ANALYSIS_EXAMPLES = 10
};

/* One thing that a Requirements asks for, and how many on the other side have it. */
struct condition {
    struct expr *expr;
    size_t met, met_if_drained;
    size_t met_with_earlier; /* together with all the conditions before it, drained or not */
};

struct conditions {
    struct condition *items;
    size_t count, capacity;
};

enum verdict {
    VERDICT_JOB_REJECTS, /* even if the slot were drained */
    VERDICT_SLOT_REJECTS,
    VERDICT_SERVES_OWNER, /* they match, but the slot is claimed */
    VERDICT_SERVES_OTHERS,
    VERDICT_AVAILABLE,
    VERDICT_IF_DRAINED,
    VERDICT_COUNT,
};

struct job_analysis {
    struct conditions conditions;
    size_t slots[VERDICT_COUNT];
    const struct classad *examples[VERDICT_COUNT][ANALYSIS_EXAMPLES]; /* the first of them, borrowed */
};

struct job_analysis *job_analyse(const struct classad *job, const struct analysed_slots *slots) NEVER_NULL;
void job_analysis_free(struct job_analysis *analysis);
DEFINE_CLEANUP(struct job_analysis *, job_analysis_free)

/* How many slots match, whether now or once other jobs have left them. */
size_t job_analysis_matches(const struct job_analysis *analysis);

/* Numbers of jobs. */
struct slot_matches {
    size_t wanted_by_slot, wanting_slot, both;
};

struct slot_analysis {
    struct conditions conditions; /* these count kinds of job */
    struct slot_matches now, drained;
};

struct slot_analysis *slot_analyse(const struct analysed_slot *slot,
                                   const struct job_kinds *kinds) NEVER_NULL;
void slot_analysis_free(struct slot_analysis *analysis);
DEFINE_CLEANUP(struct slot_analysis *, slot_analysis_free)
