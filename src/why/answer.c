#include "why/answer.h"

#include <stdio.h>

#include "client/json_text.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR
};

static char *sentence(const char *format, va_list args)
{
    AUTO_BUFFER struct buffer raw = {0};
    struct buffer harmless = {0};
    buffer_vprintf(&raw, format, args);
    text_add_harmless(&harmless, buffer_bytes(&raw));
    return buffer_take(&harmless);
}

void why_conclude(struct why *why, const char *cause, enum why_outlook outlook, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    why->cause = cause;
    why->outlook = outlook;
    why->summary = sentence(format, args);
    va_end(args);
}

void why_detail(struct why *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    VEC_PUSH(&why->details, sentence(format, args));
    va_end(args);
}

void why_advise(struct why *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    VEC_PUSH(&why->advice, sentence(format, args));
    va_end(args);
}

void why_release(struct why *why)
{
    free(why->summary);
    strings_release(&why->details);
    strings_release(&why->advice);
    *why = (struct why){0};
}

struct phrase phrase_count(int64_t count, const char *noun)
{
    struct phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%lld %s%s", (long long)count, noun,
                   count == 1 ? "" : "s");
    return phrase;
}

struct phrase phrase_duration(int64_t seconds)
{
    struct phrase phrase;
    int whole = (int)MIN(MAX(seconds, 0), INT32_MAX);
    if (whole < 2 * MINUTE)
        (void)snprintf(phrase.text, sizeof phrase.text, "%d s", whole);
    else if (whole < 2 * HOUR)
        (void)snprintf(phrase.text, sizeof phrase.text, "%d min", whole / MINUTE);
    else if (whole < 2 * DAY)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.1f h", (double)whole / HOUR);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%d days", whole / DAY);
    return phrase;
}

static json_t *list_to_json(const struct strings *list)
{
    json_t *array = json_array();
    VEC_FOREACH (text, list)
        (void)json_array_append_new(array, json_of_text(*text));
    return array;
}

json_t *why_to_json(const struct why *why)
{
    static const char *const outlooks[] = {
        [WHY_WELL] = "well", [WHY_WAITING] = "waiting", [WHY_STUCK] = "stuck"};
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "cause", why->cause, "outlook", outlooks[why->outlook],
                     "summary", json_of_text(why->summary), "details", list_to_json(&why->details), "advice",
                     list_to_json(&why->advice));
}
