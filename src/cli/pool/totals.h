/* totals.h: the table beneath a view of the pool, with sums for each kind of machine and for all. */
#pragma once

#include "base/buffer.h"
#include "classad/references.h"

enum {
    TOTALS_MAX_COLUMNS = 9
};

struct totals_spec {
    const char *key;      /* an expression; NULL if only the last line is wanted */
    const char *expected; /* an expression that is true of a complete ad */
    const char *headings;
    bool keys_set_width;
    bool insists_on_key; /* even when it is given another */
    struct {
        const char *term;   /* an expression that is summed; NULL ends the list */
        const char *format; /* of the sum */
        bool is_average;
    } columns[TOTALS_MAX_COLUMNS];
};

struct totals;

/* "checks_ads" reports those that are not as expected. */
struct totals *totals_new(const struct totals_spec *spec, bool checks_ads, struct error *err);
void totals_free(struct totals *totals);
DEFINE_CLEANUP(struct totals *, totals_free)

/* Appends the names of the attributes that are read, each after a blank. */
void totals_print_reads(const struct totals *totals, struct buffer *out);
/* "key" is NULL for the one that the spec gives. */
void totals_add(struct totals *totals, const struct classad *ad, const char *key);
/* Keys are cut to a fixed width unless it is "wide". */
void totals_print(struct totals *totals, bool wide, struct buffer *out);
