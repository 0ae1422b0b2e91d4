/* table.h: ads as rows of text. Rows wait, as text, until they are printed: those that wait together share
 * their widths, so a caller that wants to stream prints after each one. */
#pragma once

#include "cli/view/layout.h"

struct table_style {
    size_t line_limit;            /* 0 is none */
    bool scrubs;                  /* replaces control characters that come from ads */
    bool trims;                   /* blanks at the end of a line */
    const struct classad *target; /* TARGET in the columns' expressions; may be NULL */
};

struct table;

/* Borrows the layout. */
struct table *table_new(const struct layout *layout, struct table_style style);
void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)

void table_add(struct table *table, const struct classad *ad);
void table_hide_column(struct table *table, size_t index);
void table_widen_column(struct table *table, size_t index, size_t at_least);
/* Call it before the rows that wait, as it may narrow a column to fit the line. */
void table_print_headings(struct table *table, struct buffer *out);
/* Prints the oldest row that waits. Returns false if there is none. */
bool table_print_row(struct table *table, struct buffer *out);
