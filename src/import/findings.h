/* findings.h: what an import has to tell, each thing once, with the jobs that it concerns. */
#pragma once

#include "base/job.h"
#include "base/map.h"
#include "base/text.h"

struct job_range {
    struct job_id first;
    int32_t last_proc;
};

struct finding {
    char *text;
    VEC(struct job_range) jobs;
};

/* A zeroed one is empty. */
struct findings {
    VEC(struct finding *) all; /* in the order found */
    struct strmap by_text;
};

void findings_release(struct findings *findings);

void findings_add(struct findings *findings, const char *format, ...) PRINTF_LIKE(2);
/* The job may be a whole cluster. */
void findings_add_job(struct findings *findings, struct job_id job, const char *format, ...) PRINTF_LIKE(3);

/* "12", "12.3" or "12.3-12.9". */
void job_range_print(const struct job_range *range, struct buffer *out);
