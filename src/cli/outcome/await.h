/* await.h: waiting for a cluster or a job by asking its access point, which needs no event log. */
#pragma once

#include "base/job.h"
#include "config/config.h"

struct awaited {
    const char *pool, *name; /* as for client_open_access */
    struct job_id id;
    int64_t seconds; /* -1 for no limit */
    bool as_json;
};

/* Tells the verdict or the error, and returns the exit status. */
int await_jobs(const struct config *config, const struct awaited *awaited);

/* How long to rest before looking again: short for quick jobs, and cheap for long ones. */
struct timespec pause_after(int64_t waited_ms, int64_t longest_ms);
