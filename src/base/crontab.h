/* crontab.h: schedules in the notation of cron, in local time. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum crontab_field {
    CRONTAB_MINUTE,
    CRONTAB_HOUR,
    CRONTAB_DAY_OF_MONTH,
    CRONTAB_MONTH,
    CRONTAB_DAY_OF_WEEK,
    CRONTAB_FIELD_COUNT
};

/* A zeroed one stands for every minute. */
struct crontab {
    uint64_t excluded[CRONTAB_FIELD_COUNT]; /* a bit for each value */
};

/* Reads a list of "*", numbers and ranges, of which the first and last may have a step: "5,10-30/5". */
bool crontab_set(struct crontab *crontab, enum crontab_field field, const char *text, struct error *err);

/* The first time of the schedule after this one, or 0 if no such date exists. If both kinds of day are
 * restricted, either will do. */
int64_t crontab_next(const struct crontab *crontab, int64_t after);
