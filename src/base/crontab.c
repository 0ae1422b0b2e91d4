#include "base/crontab.h"

#include <time.h>

#include "base/text.h"

enum {
    SUNDAY_AGAIN = 7,
    HORIZON_SECONDS = 8 * 366 * 24 * 3600 /* leap days may be this far apart */
};

struct span {
    int64_t first, last;
};

static const struct span limits[CRONTAB_FIELD_COUNT] = {{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 7}};

static uint64_t bits_of(struct span span, int64_t step)
{
    uint64_t bits = 0;
    for (int64_t value = span.first; value <= span.last; value += step)
        bits |= UINT64_C(1) << value;
    return bits;
}

/* 0 if it is not valid. */
static uint64_t read_item(char *item, struct span limit)
{
    char *range = text_trim(strsep(&item, "/"));
    int64_t step = 1;
    if (item && (!text_to_int(text_trim(item), &step) || step < 1 || step > limit.last))
        return 0;
    if (text_equal(range, "*"))
        return bits_of(limit, step);
    struct span span = {0};
    if (!text_to_int(text_trim(strsep(&range, "-")), &span.first))
        return 0;
    span.last = item ? limit.last : span.first;
    if (range && !text_to_int(text_trim(range), &span.last))
        return 0;
    return span.first >= limit.first && span.last <= limit.last ? bits_of(span, step) : 0;
}

bool crontab_set(struct crontab *crontab, enum crontab_field field, const char *text, struct error *err)
{
    struct span limit = limits[field];
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, text, ",");
    uint64_t all = 0, bits = items.count;
    for (size_t i = 0; bits && i < items.count; i++)
        all |= bits = read_item(items.items[i], limit);
    if (!bits)
        return error_set(err, ERROR_INVALID,
                         "write *, or numbers and rising ranges from %d to %d, as in 1,3-5 or */2",
                         (int)limit.first, (int)limit.last);
    const uint64_t sundays = 1 | 1 << SUNDAY_AGAIN;
    if (field == CRONTAB_DAY_OF_WEEK && all & sundays)
        all |= sundays;
    crontab->excluded[field] = bits_of(limit, 1) & ~all;
    return true;
}

static bool allows(const struct crontab *crontab, enum crontab_field field, int value)
{
    return !(crontab->excluded[field] >> value & 1);
}

static bool allows_day(const struct crontab *crontab, const struct tm *date)
{
    bool of_month = allows(crontab, CRONTAB_DAY_OF_MONTH, date->tm_mday);
    bool of_week = allows(crontab, CRONTAB_DAY_OF_WEEK, date->tm_wday);
    bool has_both = crontab->excluded[CRONTAB_DAY_OF_MONTH] && crontab->excluded[CRONTAB_DAY_OF_WEEK];
    return allows(crontab, CRONTAB_MONTH, date->tm_mon + 1) &&
           (has_both ? of_month || of_week : of_month && of_week);
}

int64_t crontab_next(const struct crontab *crontab, int64_t after)
{
    struct tm date;
    for (time_t at = after - after % 60 + 60; at - after < HORIZON_SECONDS && localtime_r(&at, &date);) {
        time_t minutes = 60 - date.tm_min;
        if (!allows_day(crontab, &date))
            minutes += 60L * MAX(22 - date.tm_hour, 0); /* the day may be an hour short */
        else if (allows(crontab, CRONTAB_HOUR, date.tm_hour))
            minutes = !allows(crontab, CRONTAB_MINUTE, date.tm_min);
        if (!minutes)
            return at;
        at += 60 * minutes;
    }
    return 0;
}
