/* Times: their range, their text and their parts. */
#include "classad/times.h"

#include <ctype.h>
#include <math.h>

#define DIGITS "0123456789"

static const int64_t farthest_seconds = 1000000000000000;

static bool is_in_range(int64_t seconds)
{
    return seconds > -farthest_seconds && seconds < farthest_seconds;
}

struct value abstime_value(int64_t seconds, int64_t zone)
{
    if (!is_in_range(seconds) || zone < -INT32_MAX || zone > INT32_MAX)
        return ERROR_VALUE;
    return (struct value){.type = VALUE_ABSTIME, .zone = (int32_t)zone, .integer = seconds};
}

struct value abstime_local(int64_t seconds)
{
    struct tm parts;
    return localtime_r(&(time_t){seconds}, &parts) ? abstime_value(seconds, parts.tm_gmtoff) : ERROR_VALUE;
}

struct value reltime_value(double seconds)
{
    return is_in_range(int_of_real(seconds)) ? (struct value){.type = VALUE_RELTIME, .real = seconds}
                                             : ERROR_VALUE;
}

static int number_at(const char *text, int digits)
{
    int number = 0;
    for (int i = 0; i < digits && isdigit((unsigned char)text[i]); i++)
        number = number * 10 + (text[i] - '0');
    return number;
}

static const char *trimmed_end(const char *start, const char *end)
{
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return end;
}

/* Cuts "Z", "+hhmm" or "+hh:mm" off the end. */
static bool take_zone(const char *text, const char **end, int *zone)
{
    const char *last = trimmed_end(text, *end);
    if (last - text > 1 && (last[-1] == 'Z' || last[-1] == 'z')) {
        *end = last - 1;
        return true;
    }
    ptrdiff_t length = *end - text > 3 && (*end)[-3] == ':' ? 6 : 5;
    if (*end - text <= length)
        return false;
    const char *sign = *end - length, *minutes = *end - 2;
    if ((*sign != '+' && *sign != '-') || strspn(sign + 1, DIGITS) < 2 || strspn(minutes, DIGITS) < 2)
        return false;
    *zone = (*sign == '-' ? -1 : 1) * (number_at(sign + 1, 2) * HOUR + number_at(minutes, 2) * MINUTE);
    *end = sign;
    return true;
}

/* Four digits of the year, then up to five pairs of digits, with anything else between them. */
struct value abstime_parse(const char *text)
{
    const char *end = strchr(text, '\0');
    int zone = 0, fields[6] = {0, 1, 0, 0, 0, 0};
    bool has_zone = take_zone(text, &end, &zone);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int width = i ? 2 : 4;
        text += strcspn(text, DIGITS);
        if (end - text < width && i == 0)
            return ERROR_VALUE;
        if (end - text < width)
            break;
        fields[i] = number_at(text, width);
        text += width;
    }
    if (text + strcspn(text, DIGITS) < end)
        return ERROR_VALUE;
    struct tm parts = {.tm_year = fields[0] - 1900,
                       .tm_mon = fields[1] - 1,
                       .tm_mday = fields[2],
                       .tm_hour = fields[3],
                       .tm_min = fields[4],
                       .tm_sec = fields[5],
                       .tm_isdst = -1};
    return has_zone ? abstime_value(timegm(&parts) - zone, zone) : abstime_local(mktime(&parts));
}

/* Moves *end back over a number, and returns it. */
static double take_number(const char *text, const char **end, bool with_fraction)
{
    const char *last = trimmed_end(text, *end), *first = last;
    double number = 0, scale = 1;
    for (; first > text; first--) {
        if (isdigit((unsigned char)first[-1])) {
            number += scale * (first[-1] - '0');
            scale *= 10;
        } else if (first[-1] == '.' && with_fraction) {
            number /= scale;
            scale = 1;
            with_fraction = false;
        } else {
            break;
        }
    }
    *end = trimmed_end(text, first);
    return number;
}

/* "1+02:03:04.5" or "1d 2h 3m 4.5s". It is read from the right, where a colon's meaning is known. */
struct value reltime_parse(const char *text)
{
    static const struct {
        const char *marks;
        int seconds;
    } units[] = {{"sS", 1}, {"mM:", MINUTE}, {"hH:", HOUR}, {"dD+", DAY}};

    const char *end = trimmed_end(text, strchr(text, '\0'));
    double seconds = 0;
    for (size_t i = 0; i < COUNT_OF(units) && end > text; i++) {
        if (strchr(units[i].marks, end[-1]))
            end--;
        else if (i > 0 || !isdigit((unsigned char)end[-1]))
            continue;
        seconds += take_number(text, &end, i == 0) * units[i].seconds;
    }
    if (end > text && end[-1] == '-') {
        seconds = -seconds;
        end = trimmed_end(text, end - 1);
    }
    return end == text ? reltime_value(seconds) : ERROR_VALUE;
}

struct tm abstime_split(struct value time)
{
    struct tm parts = {0};
    (void)gmtime_r(&(time_t){time.integer + time.zone}, &parts);
    parts.tm_gmtoff = time.zone;
    return parts;
}

struct duration duration_of(double seconds)
{
    double length = fabs(seconds);
    int64_t whole = int_of_real(length);
    return (struct duration){whole / DAY, (int)(whole % DAY / HOUR), (int)(whole % HOUR / MINUTE),
                             fmod(length, MINUTE)};
}

static void print_abstime(struct value time, struct buffer *out)
{
    struct tm parts = abstime_split(time);
    buffer_printf(out, "%d-%02d-%02dT%02d:%02d:%02d%c%02d:%02d", parts.tm_year + 1900, parts.tm_mon + 1,
                  parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, time.zone > 0 ? '+' : '-',
                  abs(time.zone) / HOUR, abs(time.zone) % HOUR / MINUTE);
}

static void print_reltime(double seconds, struct buffer *out)
{
    struct duration parts = duration_of(seconds);
    if (seconds < 0)
        buffer_add_char(out, '-');
    if (parts.days)
        buffer_printf(out, "%lld+", (long long)parts.days);
    if (parts.days || parts.hours)
        buffer_printf(out, "%02d:", parts.hours);
    if (parts.days || parts.hours || parts.minutes)
        buffer_printf(out, "%02d:", parts.minutes);
    buffer_printf(out, "%02g", parts.seconds);
}

void time_print(struct value time, struct buffer *out)
{
    if (time.type == VALUE_ABSTIME)
        print_abstime(time, out);
    else
        print_reltime(time.real, out);
}
