/* unparse.h: trees as text. Private to this folder. */
#pragma once

#include "classad/members.h"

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

void unparse_member_name(const struct member *member, enum style style, struct buffer *out);
void unparse_members(const struct members *members, enum style style, struct buffer *out);
