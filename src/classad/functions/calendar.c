/* Functions on times. */
#include <math.h>

#include "classad/function.h"
#include "classad/times.h"

static struct value local_now(const struct call *call)
{
    return abstime_local(evaluator_now(call->evaluator));
}

BODY(time)
{
    return int_value(evaluator_now(call->evaluator));
}

BODY(day_time)
{
    struct value now = local_now(call);
    return reltime_value((double)((now.integer + now.zone) % DAY));
}

BODY(zone_offset)
{
    return reltime_value(local_now(call).zone);
}

static bool whole_seconds(struct value value, int64_t *seconds)
{
    if (value.type != VALUE_INT && value.type != VALUE_REAL && value.type != VALUE_RELTIME)
        return false;
    *seconds = value.type == VALUE_INT ? value.integer : int_of_real(value.real);
    return true;
}

BODY(abstime)
{
    if (call->count == 0)
        return local_now(call);
    struct value time = call->args[0];
    int64_t seconds = 0, zone = 0;
    if (call->count == 2 && !whole_seconds(call->args[1], &zone))
        return ERROR_VALUE;
    if (time.type == VALUE_UNDEFINED || time.type == VALUE_ABSTIME)
        return time;
    if (time.type == VALUE_STRING) {
        time = abstime_parse(time.string);
        return call->count == 2 && time.type == VALUE_ABSTIME ? abstime_value(time.integer, zone) : time;
    }
    if (!whole_seconds(time, &seconds))
        return ERROR_VALUE;
    return call->count == 2 ? abstime_value(seconds, zone) : abstime_local(seconds);
}

BODY(reltime)
{
    struct value time = call->args[0];
    switch (time.type) {
    case VALUE_STRING:
        return reltime_parse(time.string);
    case VALUE_INT:
    case VALUE_ABSTIME:
        return reltime_value((double)time.integer);
    case VALUE_REAL:
    case VALUE_RELTIME:
        return reltime_value(time.real);
    default:
        return ERROR_VALUE;
    }
}

/* Of an absolute time, it is the field in this machine's zone. */
BODY(time_field)
{
    struct value time = call->args[0];
    if (time.type == VALUE_ABSTIME && call->variant != FIELD_DAYS) {
        struct tm parts = abstime_split(abstime_local(time.integer));
        const int fields[] = {
            [FIELD_YEAR] = parts.tm_year + 1900, [FIELD_MONTH] = parts.tm_mon + 1,
            [FIELD_DAY_OF_YEAR] = parts.tm_yday, [FIELD_DAY_OF_MONTH] = parts.tm_mday,
            [FIELD_DAY_OF_WEEK] = parts.tm_wday, [FIELD_HOURS] = parts.tm_hour,
            [FIELD_MINUTES] = parts.tm_min,      [FIELD_SECONDS] = parts.tm_sec,
        };
        return int_value(fields[call->variant]);
    }
    if (time.type != VALUE_RELTIME || call->variant < FIELD_DAYS)
        return ERROR_VALUE;
    struct duration parts = duration_of(time.real);
    const int64_t fields[] = {[FIELD_DAYS] = parts.days,
                              [FIELD_HOURS] = parts.hours,
                              [FIELD_MINUTES] = parts.minutes,
                              [FIELD_SECONDS] = (int64_t)parts.seconds};
    return int_value(time.real < 0 ? -fields[call->variant] : fields[call->variant]);
}

static struct value as_abstime(struct value value)
{
    int64_t seconds = 0;
    if (value.type == VALUE_ABSTIME)
        return value;
    return value.type != VALUE_RELTIME && whole_seconds(value, &seconds) ? abstime_local(seconds)
                                                                         : ERROR_VALUE;
}

/* The names in the ad that splitTime gives, and formatTime takes. */
static const struct {
    const char *name;
    size_t offset;
    int origin;
} date_fields[] = {
    {"Year", offsetof(struct tm, tm_year), 1900}, {"Month", offsetof(struct tm, tm_mon), 1},
    {"Day", offsetof(struct tm, tm_mday), 0},     {"Hours", offsetof(struct tm, tm_hour), 0},
    {"Minutes", offsetof(struct tm, tm_min), 0},  {"Seconds", offsetof(struct tm, tm_sec), 0},
};

static int *date_field(struct tm *parts, size_t index)
{
    return (int *)((char *)parts + date_fields[index].offset);
}

static void describe_abstime(struct classad *ad, struct value time)
{
    struct tm parts = abstime_split(time);
    classad_set_string(ad, ATTR("Type"), "AbsoluteTime");
    for (size_t i = 0; i < COUNT_OF(date_fields); i++)
        classad_set_int(ad, attr_of(date_fields[i].name), *date_field(&parts, i) + date_fields[i].origin);
    classad_set_int(ad, ATTR("Offset"), time.zone);
}

/* Only the first part that is not zero carries the sign. */
static struct duration signed_duration(double seconds)
{
    struct duration parts = duration_of(seconds);
    if (seconds <= -DAY)
        parts.days = -parts.days;
    else if (seconds <= -HOUR)
        parts.hours = -parts.hours;
    else if (seconds <= -MINUTE)
        parts.minutes = -parts.minutes;
    else if (seconds < 0)
        parts.seconds = seconds;
    return parts;
}

static void describe_reltime(struct classad *ad, double seconds)
{
    struct duration parts = signed_duration(seconds);
    classad_set_string(ad, ATTR("Type"), "RelativeTime");
    classad_set_int(ad, ATTR("Days"), parts.days);
    classad_set_int(ad, ATTR("Hours"), parts.hours);
    classad_set_int(ad, ATTR("Minutes"), parts.minutes);
    classad_set_real(ad, ATTR("Seconds"), parts.seconds);
}

BODY(split_time)
{
    struct value time = call->args[0].type == VALUE_RELTIME ? call->args[0] : as_abstime(call->args[0]);
    if (time.type == VALUE_ERROR)
        return time;
    struct classad *ad = evaluator_new_ad(call->evaluator);
    if (time.type == VALUE_RELTIME)
        describe_reltime(ad, time.real);
    else
        describe_abstime(ad, time);
    return evaluator_nest(call->evaluator, ad, NULL);
}

static struct tm date_in_ad(struct evaluator *evaluator, const struct scope *scope)
{
    struct tm parts = {0};
    for (size_t i = 0; i < COUNT_OF(date_fields); i++) {
        struct node name = {.kind = NODE_MY, .attr = attr_of(date_fields[i].name)};
        struct value field = evaluate(evaluator, &name, scope);
        if (field.type == VALUE_INT && field.integer > INT16_MIN && field.integer < INT16_MAX)
            *date_field(&parts, i) = (int)field.integer - date_fields[i].origin;
    }
    struct tm normal = parts;
    (void)timegm(&normal);
    parts.tm_wday = normal.tm_wday;
    parts.tm_yday = normal.tm_yday;
    return parts;
}

static struct tm date_to_format(struct value time)
{
    struct tm local;
    /* Only the local zone has a name for %Z. */
    if (localtime_r(&(time_t){time.integer}, &local) && local.tm_gmtoff == time.zone)
        return local;
    struct tm parts = abstime_split(time);
    parts.tm_zone = NULL;
    return parts;
}

BODY(format_time)
{
    struct value time = call->count ? call->args[0] : local_now(call);
    if (time.type != VALUE_AD)
        time = as_abstime(time);
    if (time.type == VALUE_ERROR)
        return time;
    struct tm parts = time.type == VALUE_AD ? date_in_ad(call->evaluator, time.scope) : date_to_format(time);
    enum {
        LONGEST_DATE = 1024
    };
    char *text = evaluator_allocate(call->evaluator, LONGEST_DATE);
    text[strftime(text, LONGEST_DATE, call_string_or(call, 1, "%c"), &parts)] = '\0';
    return string_value(text);
}

BODY(interval)
{
    struct value time = reltime_value(trunc(call->args[0].real));
    if (time.type == VALUE_ERROR)
        return time;
    struct duration parts = signed_duration(time.real);
    int seconds = (int)parts.seconds;
    struct buffer *out = evaluator_begin_string(call->evaluator);
    if (parts.days)
        buffer_printf(out, "%lld+%02d:%02d:%02d", (long long)parts.days, parts.hours, parts.minutes, seconds);
    else if (parts.hours)
        buffer_printf(out, "%d:%02d:%02d", parts.hours, parts.minutes, seconds);
    else if (parts.minutes)
        buffer_printf(out, "%d:%02d", parts.minutes, seconds);
    else
        buffer_add_int(out, seconds);
    return evaluator_end_string(call->evaluator);
}
