/* ad_log.h: HTCondor's journal of ads, the form of job_queue.log and Accountantnew.log. */
#pragma once

#include "import/lines.h"

/* A zeroed one is empty. */
struct ad_log {
    struct strmap ads; /* by key, without parents */
};

/* Applies what was committed. A last transaction that was never finished is dropped, as HTCondor drops it. */
bool ad_log_replay(struct ad_log *log, struct lines *lines, struct error *err);
void ad_log_release(struct ad_log *log);
#define AUTO_AD_LOG __attribute__((cleanup(ad_log_release)))
