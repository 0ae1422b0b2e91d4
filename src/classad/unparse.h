/* unparse.h: trees as text. Private to this folder. */
#pragma once

#include "base/vec.h"
#include "classad/definition.h"

enum style {
    STYLE_OLD,
    STYLE_NEW,
    STYLE_INDENTED, /* new, with each item of a list or ad on a line of its own */
    STYLE_EXACT,    /* new, and loses nothing: stored ads make it permanent */
};

static inline enum style style_of(enum classad_syntax syntax)
{
    return syntax == CLASSAD_OLD ? STYLE_OLD : STYLE_NEW;
}

void unparse(const struct node *node, enum style style, struct buffer *out);
void unparse_value(struct value value, enum style style, struct buffer *out);
void unparse_name(const char *name, enum style style, struct buffer *out);
/* Escapes as inside a pair of "quote", which may be 0, but does not add them. */
void unparse_escaped(const char *text, char quote, enum style style, struct buffer *out);

/* An ad's definitions, ready to print. */
struct member {
    struct bytes name;
    struct node node;
};

struct members {
    struct member *items;
    size_t count, capacity;
};

/* HTCondor's tools sort listings by name, but put shorter names first in an ad that is a value. */
enum member_order {
    ORDER_BY_NAME,
    ORDER_BY_LENGTH,
};

/* "only" may be NULL. */
struct members members_of(const struct classad *ad, const struct attr_set *only, enum member_order order);
void members_release(struct members *members);
#define AUTO_MEMBERS __attribute__((cleanup(members_release)))

void unparse_members(const struct members *members, enum style style, struct buffer *out);
