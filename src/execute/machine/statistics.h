/* statistics.h: how many jobs the machine has run and for how long, ever and in the last twenty minutes. */
#pragma once

#include "classad/classad.h"

enum statistic {
    STATISTIC_BUSY_TIME, /* with transfers */
    STATISTIC_DURATION,
    STATISTIC_STARTS,
    STATISTIC_PREEMPTIONS,
    STATISTIC_RANK_PREEMPTIONS,
    STATISTIC_PRIORITY_PREEMPTIONS,
    STATISTIC_COUNT
};

/* They are kept up to date in "ad", which is borrowed. Times are on the steady clock. */
struct statistics *statistics_new(struct classad *ad, int64_t now_ms);
void statistics_free(struct statistics *statistics);

void statistics_add(struct statistics *statistics, enum statistic which, double seconds);
/* Returns whether the ad has changed since the last call. */
bool statistics_advance(struct statistics *statistics, int64_t now_ms);
