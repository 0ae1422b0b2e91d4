/* layout.h: what a table shows. Standard views, -af, -format and -print-format all describe one of these. */
#pragma once

#include "classad/references.h"
#include "cli/view/cell_format.h"
#include "cli/view/renderer.h"
#include "cli/view/sorter.h"

enum {
    LAYOUT_MAX_COLUMNS = 4096
};

enum column_flag {
    COLUMN_LEFT = 1 << 0,  /* a number that %d, %f or the like has printed still goes to the right */
    COLUMN_GROWS = 1 << 1, /* to its widest cell */
    COLUMN_CUTS = 1 << 2,  /* a cell that is too wide */
    COLUMN_CUTS_FRACTION = 1 << 3,
    COLUMN_SHRINKS = 1 << 4, /* when the terminal is too narrow */
    COLUMN_NO_PREFIX = 1 << 5,
    COLUMN_NO_SUFFIX = 1 << 6,
    COLUMN_AS_HEADING = 1 << 7, /* starts at least as wide as its heading */
    COLUMN_AUTO = COLUMN_LEFT | COLUMN_GROWS | COLUMN_AS_HEADING,
};

struct column_spec {
    const char *expr; /* NULL ends a list */
    const char *heading;
    int width; /* negative for COLUMN_LEFT */
    unsigned flags;
    const char *format;   /* NULL is the renderer's, or else %v */
    const char *renderer; /* may be NULL */
    const char *absent;   /* a character for a cell with nothing to show; doubled, it fills the cell */
    const char *label;    /* printed before the value */
};

struct column {
    struct expr *expr;
    attr_id attr; /* if the expression is only a name */
    const struct renderer *renderer;
    struct cell_format format;
    char *heading;
    size_t width;
    unsigned flags;
    char absent; /* NUL for none */
    bool absent_fills;
};

enum separator {
    ROW_PREFIX,
    ROW_SUFFIX,
    COLUMN_PREFIX, /* before every column but the first */
    COLUMN_SUFFIX, /* after every column but the last */
    SEPARATOR_COUNT,
};

/* A zeroed one has no columns and no separators. */
struct layout {
    VEC(struct column) columns;
    struct buffer separators[SEPARATOR_COUNT];
    struct sort_keys order;
    bool has_headings, has_title, has_summary;
};

void layout_release(struct layout *layout);

/* A blank between columns, and a line to a row. */
void layout_use_lines(struct layout *layout);

bool layout_add_column(struct layout *layout, const struct column_spec *spec, struct error *err);
bool layout_add_columns(struct layout *layout, const struct column_spec *specs, struct error *err);
/* The arguments of -af:MODIFIERS. */
bool layout_add_autoformat(struct layout *layout, const char *modifiers, char *const *exprs, int count,
                           struct error *err);

/* The printf format that the modifiers choose. */
const char *autoformat_conversion(const char *modifiers);

/* Adds what the columns and the order read. */
void layout_references(const struct layout *layout, struct references *found);
