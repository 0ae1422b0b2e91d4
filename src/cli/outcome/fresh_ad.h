/* fresh_ad.h: a job's ad without what happened to the job, so that it can be submitted again. */
#pragma once

#include "classad/classad.h"

/* What running leaves in an ad. */
struct job_traces {
    struct attr_set dropped, counts, seconds;
};

struct job_traces job_traces_list(void);
void job_traces_release(struct job_traces *traces);

/* The caller owns the result, which has no parent. */
struct classad *fresh_ad_of(const struct classad *job, const struct job_traces *traces);
