/* times.h: absolute and relative times, and their text. Private to this folder. */
#pragma once

#include <time.h>

#include "classad/value.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

/* These give an error for a time that is millions of years away, so arithmetic on one never overflows. */
struct value abstime_value(int64_t seconds, int64_t zone);
struct value abstime_local(int64_t seconds);
struct value reltime_value(double seconds);

/* An error if the text is not a time. */
struct value abstime_parse(const char *text);
struct value reltime_parse(const char *text);

/* The date and time of day in the time's own zone. */
struct tm abstime_split(struct value time);

/* Without the sign. */
struct duration {
    int64_t days;
    int hours, minutes;
    double seconds;
};

struct duration duration_of(double seconds);

void time_print(struct value time, struct buffer *out);
