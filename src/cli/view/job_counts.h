/* job_counts.h: the totals of a listing of jobs, where no access point has counted them. */
#pragma once

#include "base/job.h"
#include "classad/classad.h"

struct job_counts {
    int64_t by_status[JOB_STATUS_END];
};

void job_counts_add(struct job_counts *counts, const struct classad *job);
/* Sets Jobs, Idle, Running and the like, as in rows_end. */
void job_counts_put(const struct job_counts *counts, struct classad *summary);
