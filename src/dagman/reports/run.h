/* run.h: what every report may tell of. */
#pragma once

#include "dagman/reports.h"

struct reported_run {
    const struct dag_settings *settings;
    const struct dag_progress *progress; /* NULL until the DAG has been read */
    struct job_id job;
    int32_t parent; /* 0 unless it is a sub-DAG */
    int64_t rescue_number;
    int64_t started_ms; /* on the wall clock */
    bool resumes;
    bool is_leaving, is_over;
    int exit_code; /* once it is leaving */
};

/* HTCondor's name for the event that the step is in a job's log, without "ULOG_"; NULL if it is none. */
const char *step_event_name(const struct step *step);
/* The job that the step tells of, or the node's first. If it has none, this is NO_JOB. */
struct job_id step_job(const struct dag_progress *progress, const struct step *step);
