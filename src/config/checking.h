/* checking.h: what the parts of a configuration's check share. */
#pragma once

#include "config/check.h"
#include "config/loaded.h"

/* The text follows the macro's place and name. The suggestion, if not NULL, ends it. */
void findings_blame(struct findings *findings, const struct macro *macro, enum severity severity,
                    const char *kind, const char *suggestion, const char *format, ...) PRINTF_LIKE(6);

/* The search for the name that was meant. */
struct guess {
    const char *typed;
    size_t most_slips;
    char *nearest; /* the caller's to free; NULL if nothing is near enough */
};

/* Allows for more slips in a longer name. */
struct guess guess_begin(const char *typed);
void guess_consider(struct guess *guess, const char *name);

/* The name without the prefix of any daemon. */
const char *name_without_daemon(const char *name);
/* The name without SLOT<id>_ or SLOT_TYPE_<n>_. */
const char *name_without_slot(const char *name);
/* Adds each run of letters, digits and '_' to a set. */
void words_collect(struct strmap *words, const char *text);

void check_names(const struct config *config, struct findings *findings);
void check_expressions(const struct config *config, struct findings *findings);
