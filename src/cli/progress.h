/* progress.h: one line on standard error that tells how a long task is going, if that is a terminal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct progress {
    int64_t due_ms;
    bool is_shown;
};

/* Nothing shows for a task that ends soon. */
struct progress progress_begin(void);
/* Replaces the line, unless that was done a moment ago. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(struct progress *progress);

/* For the files of many jobs. */
struct job_progress {
    struct progress line;
    const char *doing;
    size_t done, total;
};

/* The context is a job_progress. */
void job_progress_report(int64_t bytes, void *context);
