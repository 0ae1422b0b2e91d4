/* function.h: built-in functions. Each is a row of functions/table.def. Private to this folder. */
#pragma once

#include "classad/evaluator.h"

enum function_trait {
    /* An undefined argument makes the result undefined, whatever the types of the others. */
    FUNCTION_PASSES_UNDEFINED = 1 << 0,
    /* An error among the arguments wins over that. */
    FUNCTION_PASSES_ERROR = 1 << 1,
    FUNCTION_STRICT = FUNCTION_PASSES_UNDEFINED | FUNCTION_PASSES_ERROR,
    FUNCTION_LAZY = 1 << 2, /* evaluates its own arguments */
    FUNCTION_VOLATILE = 1 << 3,
    FUNCTION_DEFAULTS_TO_NOW = 1 << 4,
    FUNCTION_EVALUATES_TEXT = 1 << 5,
    FUNCTION_WRITES_TIME = 1 << 6, /* with one literal string, the call is a constant */
};

struct call {
    struct evaluator *evaluator;
    const struct scope *scope;
    const struct node *nodes;
    const struct value *args; /* checked and converted; not set for a lazy function */
    size_t count;
    int variant;
};

struct function {
    const char *name;
    uint32_t fewest, most;
    /* A letter for each argument, the last for all the rest: s, i and l demand a string, an integer and a
     * list; t and r convert to text and to a real; a dot takes anything. */
    const char *types;
    unsigned traits;
    struct value (*body)(const struct call *call);
    int variant; /* tells apart the rows that share a body */
};

#define BODY(name) struct value fn_##name(const struct call *call)
#define FUNCTION(name, fewest, most, types, traits, body, variant, ...) BODY(body);
#include "classad/functions/table.def"
#undef FUNCTION

const struct function *function_find(attr_id name);
bool function_is_volatile(const struct function *function, size_t argument_count);
struct value function_call(struct evaluator *evaluator, const struct node *node, const struct scope *scope);

/* As string() and real() convert. Undefined and error stay as they are. */
struct value convert_to_string(struct evaluator *evaluator, struct value value);
struct value convert_to_real(struct value value);

static inline const char *call_string_or(const struct call *call, size_t index, const char *fallback)
{
    return index < call->count && call->args[index].type == VALUE_STRING ? call->args[index].string
                                                                         : fallback;
}

/* A list of unknown length. A zeroed one is empty. */
struct list_builder {
    struct node *items;
    size_t count, capacity;
};

void list_builder_add(struct evaluator *evaluator, struct list_builder *list, struct value item);
struct value list_builder_finish(struct evaluator *evaluator, const struct list_builder *list);

/* Reads the pieces of a string between delimiters. Empty pieces are skipped. */
struct pieces {
    struct evaluator *evaluator;
    const char *rest;
    bool trims;             /* the white space around each, as it does at first */
    uint64_t delimiters[4]; /* a bit for each byte, the final NUL included */
};

struct pieces pieces_of(struct evaluator *evaluator, const char *text, const char *delimiters);
bool pieces_next(struct pieces *pieces, struct bytes *piece);

enum {
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_EVEN,
};

enum {
    SUMMARY_SUM,
    SUMMARY_AVERAGE,
    SUMMARY_LEAST,
    SUMMARY_GREATEST,
};

enum {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY_OF_YEAR,
    FIELD_DAY_OF_MONTH,
    FIELD_DAY_OF_WEEK,
    FIELD_DAYS,
    FIELD_HOURS,
    FIELD_MINUTES,
    FIELD_SECONDS,
};

enum {
    CASE_MATTERS,
    CASE_IGNORED,
};
