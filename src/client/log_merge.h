/* log_merge.h: adds fetched events to a user's log, which may hold other jobs' events and some of these
 * already. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Remembers the last log, so that many jobs' events cost one reading of it. A zeroed one is ready. */
struct log_merge {
    char *path;
    struct intmap known; /* hashes of its events; the values mean nothing */
};

void log_merge_release(struct log_merge *merge);
/* "events" is the path of another log. Blocks. */
bool log_merge_add(struct log_merge *merge, const char *path, const char *events, struct error *err);
