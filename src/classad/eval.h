/* eval.h: evaluation. Depth and work are limited; past either limit the value is "error". */
#pragma once

#include "classad/classad.h"

enum value_type {
    VALUE_UNDEFINED,
    VALUE_ERROR,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_AD,
    VALUE_ABSTIME,
    VALUE_RELTIME,
};

/* Borrows from the evaluator and from the ads: it is good until either is used or changed again. */
struct value {
    enum value_type type;
    int32_t zone; /* of an absolute time: seconds east of UTC */
    union {
        bool boolean;
        int64_t integer; /* also an absolute time, in seconds since 1970 */
        double real;     /* also a relative time, in seconds */
        const char *string;
        const struct value_list *list;
        const struct scope *scope; /* an ad, and where it stands */
    };
};

/* Scratch space and caches for one thread. Reusing it is what keeps evaluation free of allocation. */
struct evaluator;

struct evaluator *evaluator_new(void);
void evaluator_free(struct evaluator *evaluator);
DEFINE_CLEANUP(struct evaluator *, evaluator_free)

/* "my" and "target" may be NULL. */
struct value eval_expr(struct evaluator *evaluator, const struct expr *expr, const struct classad *my,
                       const struct classad *target);
struct value eval_attr(struct evaluator *evaluator, attr_id attr, const struct classad *my,
                       const struct classad *target);

/* Whether the expression is a constant, such as 5 or "a", and if so its value, which borrows from it. */
bool expr_literal(const struct expr *expr, struct value *value);

/* The parts of what the last evaluation gave. Reading an item leaves the values read so far good. */
size_t value_list_size(struct value list);
struct value value_list_item(struct evaluator *evaluator, struct value list, size_t index);
const struct classad *value_ad(struct value ad);

/* Whether the last evaluation read the clock or a random number, and so may differ next time. */
bool evaluator_was_volatile(const struct evaluator *evaluator);

/* Booleans and numbers convert to one another; anything else gives the fallback. */
bool value_to_bool(struct value value, bool fallback);
int64_t value_to_int(struct value value, int64_t fallback);
double value_to_real(struct value value, double fallback);

static inline const char *value_to_string(struct value value, const char *fallback)
{
    return value.type == VALUE_STRING ? value.string : fallback;
}

/* Whether each ad's Requirements is true of the other. */
bool eval_match(struct evaluator *evaluator, const struct classad *a, const struct classad *b);

/* An attribute evaluated with no target and no evaluator of the caller's. A literal costs one look-up. */
bool classad_get_bool(const struct classad *ad, attr_id attr, bool fallback);
int64_t classad_get_int(const struct classad *ad, attr_id attr, int64_t fallback);
double classad_get_real(const struct classad *ad, attr_id attr, double fallback);
/* Only a literal string, which is good until the attribute changes. Use eval_attr for a computed one. */
const char *classad_get_string(const struct classad *ad, attr_id attr, const char *fallback);
