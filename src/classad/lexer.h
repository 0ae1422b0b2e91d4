/* lexer.h: the tokens of an expression. Private to this folder. */
#pragma once

#include "classad/value.h"

enum token_kind {
    TOKEN_END,
    TOKEN_BAD,
    TOKEN_CONSTANT,
    TOKEN_NAME,
    TOKEN_OPERATOR,
    TOKEN_MARK, /* one of ( ) ] { } , ; : ? = */
};

struct token {
    enum token_kind kind;
    const char *start;
    enum op op;
    struct value constant; /* a string's text is in the lexer */
    attr_id name;
    const char *problem; /* of a bad token */
};

struct lexer {
    const char *next;
    enum classad_syntax syntax;
    struct token token;
    struct buffer string;
};

void lexer_advance(struct lexer *lexer);

/* Skips white space and comments. Stops at a comment that never ends. */
const char *skip_blanks(const char *text);

/* Whether the name can be written without quotes. */
bool is_plain_name(const char *name);
bool is_plain_attr(attr_id attr);
