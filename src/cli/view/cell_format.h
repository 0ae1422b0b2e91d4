/* cell_format.h: printf formats from the user, applied to ClassAd values.
 *
 * A format has at most one conversion. Beside C's, %v is any value, %V the same with strings quoted, %r the
 * unevaluated definition, %T a duration and %Y a date. The user's text never reaches printf itself.
 */
#pragma once

#include "classad/eval.h"

enum {
    CELL_MAX_WIDTH = 4096
};

enum conversion {
    CONVERSION_NONE, /* only text */
    CONVERSION_VALUE,
    CONVERSION_QUOTED,
    CONVERSION_RAW,
    CONVERSION_STRING,
    /* The rest take numbers. */
    CONVERSION_INTEGER,
    CONVERSION_CHARACTER,
    CONVERSION_REAL,
    CONVERSION_DURATION,
    CONVERSION_DATE,
};

struct cell_format {
    struct buffer before, after;
    enum conversion conversion;
    bool left;
    int width;
    int precision;   /* -1 if none */
    char c_spec[32]; /* for an integer or a real; "" for a plain %d */
};

/* Fills a zeroed format, whose "before" may already hold a label. Backslash escapes are C's. */
bool cell_format_parse(struct cell_format *format, const char *text, struct error *err);
void cell_format_release(struct cell_format *format);

static inline bool cell_format_is_numeric(const struct cell_format *format)
{
    return format->conversion >= CONVERSION_INTEGER;
}

/* Appends the conversion alone, without "before" and "after". Returns false, and appends nothing, if the
 * value is of the wrong type. For %r the value is the definition, as a string. */
bool cell_format_convert(const struct cell_format *format, struct value value, struct buffer *out);

/* Appends the text with its backslash escapes replaced. */
void escapes_collapse(struct bytes text, struct buffer *out);
