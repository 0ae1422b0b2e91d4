#include "cli/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    EVERY_MS = 250
};

#define WIPE_LINE "\r\033[K"

struct progress progress_begin(void)
{
    return (struct progress){.due_ms = isatty(STDERR_FILENO) ? clock_steady_ms() + EVERY_MS : INT64_MAX};
}

void progress_show(struct progress *progress, const char *format, ...)
{
    if (clock_steady_ms() < progress->due_ms)
        return;
    va_list args;
    va_start(args, format);
    (void)fputs(WIPE_LINE, stderr);
    (void)vfprintf(stderr, format, args);
    va_end(args);
    *progress = (struct progress){clock_steady_ms() + EVERY_MS, true};
}

void progress_clear(struct progress *progress)
{
    if (progress->is_shown)
        (void)fputs(WIPE_LINE, stderr);
    progress->is_shown = false;
}

void job_progress_report(int64_t bytes, void *context)
{
    struct job_progress *progress = context;
    progress_show(&progress->line, "%s: job %zu of %zu, %.1f MiB", progress->doing, progress->done + 1,
                  progress->total, (double)bytes / (1 << 20));
}
