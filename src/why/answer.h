/* answer.h: writing an answer, and the phrases that all answers share. */
#pragma once

#include "classad/eval.h"
#include "why/why.h"

/* Once for each answer. */
void why_conclude(struct why *why, const char *cause, enum why_outlook outlook, const char *format, ...)
    PRINTF_LIKE(4);
void why_detail(struct why *why, const char *format, ...) PRINTF_LIKE(2);
void why_advise(struct why *why, const char *format, ...) PRINTF_LIKE(2);

/* Returned by value, so that it can stand among the arguments of those. */
struct phrase {
    char text[96];
};

/* "1 slot", "2 slots". */
struct phrase phrase_count(int64_t count, const char *noun);
/* "40 s", "12 min", "3.5 h". */
struct phrase phrase_duration(int64_t seconds);

static inline const char *text_in(const struct classad *ad, attr_id attr)
{
    return classad_get_string(ad, attr, "");
}

static inline int64_t number_in(const struct classad *ad, attr_id attr)
{
    return classad_get_int(ad, attr, 0);
}
