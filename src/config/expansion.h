/* expansion.h: what the table, the expander and the functions of the macro language share among themselves.
 */
#pragma once

#include "classad/eval.h"
#include "config/macro.h"

/* A macro that is being expanded. */
struct expansion_frame {
    const char *name;
    const struct macro *macro; /* NULL for a fallback */
    const struct expansion_frame *outer;
};

struct expansion {
    struct macros *macros;
    struct error *err;
    const struct expansion_frame *frame;
    size_t depth, references, bytes_read;
    bool varies;
};

/* These append to "out". */
bool expansion_add_text(struct expansion *expansion, struct bytes text, struct buffer *out);
bool expansion_add_name(struct expansion *expansion, const char *name, struct buffer *out);

/* Sets the error, after the name and origin of the macro that is being expanded. Returns false. */
bool expansion_fail(struct expansion *expansion, const char *format, ...) PRINTF_LIKE(2);

/* "$(BODY)" or "$FUNCTION(BODY)". */
struct macro_reference {
    struct bytes function; /* empty for the first form */
    struct bytes body;
    const char *end; /* past the closing parenthesis; NULL if there is no reference here */
};

/* Reads what starts at the "$" that opens "text". Fails only if parentheses nest too deeply. */
bool macro_reference_parse(struct bytes text, struct macro_reference *reference, struct error *err);

bool macro_function_exists(struct bytes name);
/* "arguments" are already expanded, and are changed in place. */
bool macro_function_call(struct expansion *expansion, struct bytes name, char *arguments, struct buffer *out);

const struct macro_scope *macros_scope(const struct macros *macros);
struct evaluator *macros_evaluator(struct macros *macros);
