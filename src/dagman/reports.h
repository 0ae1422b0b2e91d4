/* reports.h: the files in which a running workflow tells of itself: .dagman.out, .metrics, and those of
 * NODE_STATUS_FILE, JOBSTATE_LOG and DOT. One that cannot be written is warned of, and stops nothing. */
#pragma once

#include "dag/options.h"
#include "dag/progress.h"

struct reports;

/* Opens .dagman.out, so that a fault in the DAG can be told there. Borrows the settings. */
struct reports *reports_new(const struct dag_settings *settings, struct job_id dag_job);
/* Of a sub-DAG: the cluster of the DAG that it is a node of. */
void reports_set_parent(struct reports *reports, int32_t cluster);
/* A line of .dagman.out. The text may hold newlines. */
void reports_say(struct reports *reports, const char *format, ...) PRINTF_LIKE(2);

/* Borrows the progress. "resumes" means that this same job has run before, and the progress is what it left.
 */
void reports_begin(struct reports *reports, const struct dag_progress *progress, int64_t rescue_number,
                   bool resumes);

enum step_kind {
    STEP_SCRIPT_STARTED,
    STEP_SCRIPT_DEFERRED,
    STEP_SCRIPT_ENDED, /* with its value */
    STEP_SUBMIT_FAILED,
    STEP_JOB_SUBMITTED,
    STEP_JOB_STATUS, /* the value is the new enum job_status */
    STEP_JOB_ENDED,  /* with its value */
    STEP_JOBS_ENDED, /* all of this try's, with their joint value */
    STEP_RETRY,
    STEP_NODE_STATE /* the value is the state before */
};

struct step {
    enum step_kind kind;
    uint32_t node;
    enum script_kind script;
    int32_t proc, value;
    enum job_status status_before; /* of STEP_JOB_STATUS */
};

/* The progress already shows it. It costs no system call: there may be 100,000 a second. */
void reports_step(struct reports *reports, const struct step *step);
/* Writes what is due. Returns the milliseconds until more may be, or -1. */
int64_t reports_flush(struct reports *reports);

/* Writes the last of everything, and frees the reports. It may come without reports_begin. "is_over" is false
 * if the job was held or is being stopped, and will go on later. */
void reports_finish(struct reports *reports, int exit_code, bool is_over);
