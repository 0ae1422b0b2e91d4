/* screen.h: one picture of the jobs that condor_watch_q tracks. */
#pragma once

#include "cli/watch/tracker.h"

enum grouping {
    GROUP_BY_BATCH,
    GROUP_BY_LOG,
    GROUP_BY_CLUSTER,
};

struct screen_style {
    enum grouping grouping;
    bool table, progress, row_progress, summary, percentages, abbreviates, color, shows_exited;
    int64_t exited_seconds; /* how long a row outlasts its jobs, unless "shows_exited" */
    size_t width;
};

/* Each part is followed by a blank line. */
void screen_print(const struct tracker *tracker, const struct screen_style *style, int64_t now,
                  struct buffer *out);
