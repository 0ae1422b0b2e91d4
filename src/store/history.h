/* history.h: reading finished jobs, on a connection of its own. One thread uses it at a time.
 *
 * A scan holds no snapshot between calls, so a slow reader never keeps the write-ahead log from being
 * recycled.
 */
#pragma once

#include "base/buffer.h"
#include "base/job.h"
#include "base/vec.h"

struct history;

struct history *history_open(const char *path, struct error *err);
void history_close(struct history *history);

/* Both ends are included. */
struct job_range {
    uint64_t first, last;
};

struct history_span {
    int64_t first, last;
};

/* Narrows a scan to a stretch of history, which may hold other jobs too. A zeroed one is all of it. */
struct history_window {
    int64_t after;      /* holds the rows after this position */
    int64_t left_since; /* holds the jobs that finished then or later */
    bool by_completion; /* holds those that were completed in this span */
    struct history_span completed;
    bool stops; /* begins just after the last job that was completed by this time */
    int64_t stop_time;
};

/* Fill in the first part and zero the rest. An owner, or ranges that do not overlap, use an index. */
struct history_scan {
    bool forwards;
    struct history_window window;
    const char *owner; /* letter case aside */
    const struct job_range *ranges;
    size_t range_count;

    bool started, finished;
    struct history_span within; /* the window's positions */
    size_t next;                /* in "positions" */
    VEC(int64_t) positions;     /* of the rows in the ranges, in the order wanted */
};

void history_scan_release(struct history_scan *scan);

enum {
    HISTORY_ROW_JOBS = 64
};

/* Consecutive jobs of one cluster. A scan of ranges may give a row with jobs outside them. */
struct history_row {
    struct job_id first;
    const char *owner;
    struct bytes ads;
    size_t kept;      /* the jobs before these last ones have been trimmed */
    int64_t position; /* of its last job: jobs are numbered from 1 as they leave */
    int64_t finished; /* never earlier than the row before */
};

/* Returns false to pause the scan after this row. */
typedef bool history_visitor(const struct history_row *row, void *context);

/* Goes on from where it paused. Sets "finished" at the end. */
bool history_continue(struct history *history, struct history_scan *scan, history_visitor *visit,
                      void *context, struct error *err);

/* 0 if history is empty. */
bool history_last_position(struct history *history, int64_t *position, struct error *err);

/* Only from a visitor. The ad is borrowed until the next call. */
bool history_cluster_ad(struct history *history, int32_t cluster, struct bytes *ad, struct error *err);
