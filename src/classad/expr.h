/* expr.h: ClassAd expressions. They are immutable and counted, so ads and threads share them freely. */
#pragma once

#include "base/buffer.h"

struct expr;

enum classad_syntax {
    CLASSAD_OLD, /* submit files, configuration, -constraint and -long: a backslash escapes only a quote */
    CLASSAD_NEW, /* C-like escapes */
};

/* An error names the cause and the column. Depth and size are limited. */
struct expr *expr_parse(const char *text, enum classad_syntax syntax, struct error *err);
/* The same. On failure *fault points into the text, or is NULL if no one place is at fault. */
struct expr *expr_parse_locating(const char *text, enum classad_syntax syntax, const char **fault,
                                 struct error *err);
struct expr *expr_ref(struct expr *expr);
void expr_unref(struct expr *expr);
DEFINE_CLEANUP(struct expr *, expr_unref)
#define AUTO_EXPR CLEANUP(expr_unref)

void expr_print(const struct expr *expr, enum classad_syntax syntax, struct buffer *out);
