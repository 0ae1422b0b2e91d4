/* ad_log.h: HTCondor's journal of ads, the form of job_queue.log and Accountantnew.log. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "classad/classad.h"

DEFINE_CLEANUP(FILE *, fclose)

/* A zeroed one is empty. */
struct ad_log {
    struct strmap ads; /* by key, without parents */
};

/* Applies what was committed. A last line or transaction that was never finished is dropped, as HTCondor
 * drops it. A value that cannot be read becomes "error", and is told in "losses". */
bool ad_log_replay(struct ad_log *log, FILE *file, const char *name, struct strings *losses,
                   struct error *err);
void ad_log_release(struct ad_log *log);
#define AUTO_AD_LOG __attribute__((cleanup(ad_log_release)))
