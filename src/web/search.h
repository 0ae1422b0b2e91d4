/* search.h: what a user looks for among jobs, as a constraint in which the user's text stays text. */
#pragma once

#include "base/text.h"

/* Each is as the parameter of that name, or NULL. */
struct job_search {
    const char *words, *status, *owner, *machine, *dag, *is_dag, *constraint;
};

/* Fills two empty buffers, for a query's fields of these names. */
bool search_compose(const struct job_search *search, struct buffer *targets, struct buffer *constraint,
                    struct error *err);
/* Joins one more condition to a constraint. */
void search_require(struct buffer *constraint, const char *format, ...) PRINTF_LIKE(2);
