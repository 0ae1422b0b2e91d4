/* regex.h: PCRE2 patterns, kept compiled in the evaluator and matched within its budget.
 * Private to this folder. */
#pragma once

#include "classad/evaluator.h"

struct regex;

/* "letters" may hold i, m, s and x. NULL if the pattern is bad. Good until the next call. */
const struct regex *regex_get(struct evaluator *evaluator, const char *pattern, const char *letters);

/* A boolean, or an error past the match limit. */
struct value regex_matches(struct evaluator *evaluator, const struct regex *regex, struct bytes subject);

enum regex_rewrite {
    REWRITE_KEEP_REST = 1, /* copy the text around the matches */
    REWRITE_EVERY = 2,
};

/* In "replacement", \0 to \9 stand for the groups. */
struct value regex_rewrite(struct evaluator *evaluator, const struct regex *regex, const char *subject,
                           const char *replacement, unsigned how);

void regex_cache_free(struct regex_cache *cache);
