/* tree.h: the inside of an expression. Private to this folder.
 *
 * An expression is one allocation: its nodes, then its strings. A node's children lie side by side. A run of
 * operators is one node, so the depth of a tree is that of its brackets, however long the text.
 */
#pragma once

#include <stdatomic.h>

#include "classad/eval.h"

enum {
    DEEPEST_NESTING = 500,
    MOST_NODES = 1000 * 1000,
    MOST_STRING_BYTES = 16 << 20,
};

/* A node whose kind is an enum value_type is that constant. */
enum node_kind {
    NODE_NAME = VALUE_RELTIME + 1, /* X */
    NODE_MY,                       /* MY.X */
    NODE_TARGET,                   /* TARGET.X */
    NODE_ROOT,                     /* .X */
    NODE_UNARY,                    /* one child, whose "op" applies to it */
    NODE_CHAIN,                    /* each child after the first is joined to all before it by its "op" */
    NODE_CHOICE,                   /* c1 ? v1 : c2 ? v2 : otherwise */
    NODE_CALL,                     /* the name, then the arguments */
    NODE_LIST,
    NODE_AD,
};

enum op {
    OP_NONE,
    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_IS,
    OP_ISNT,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_UNSIGNED,
    OP_PLUS,
    OP_MINUS,
    OP_TIMES,
    OP_DIVIDE,
    OP_MODULUS,
    OP_NOT,
    OP_BIT_NOT,
    OP_ELVIS,
    OP_SELECT,
    OP_SUBSCRIPT,
    OP_COUNT,
};

struct op_syntax {
    const char *text;
    int precedence; /* 0 unless it stands between two full operands */
};

extern const struct op_syntax op_syntax[OP_COUNT];

/* What a name means when no ad defines it. */
enum keyword {
    KEYWORD_NONE,
    KEYWORD_SELF,
    KEYWORD_PARENT,
    KEYWORD_ROOT,
    KEYWORD_TARGET,
    KEYWORD_CURRENT_TIME,
};

struct node {
    uint8_t kind;
    uint8_t op;
    uint16_t parentheses;
    union {
        uint32_t count; /* of children */
        attr_id attr;
        int32_t zone;
    };
    union {
        int64_t bits; /* a constant's, as in struct value */
        const char *string;
        const struct node *children;
        struct classad *ad;
        const struct function *function; /* in the name of a call; NULL if there is no such function */
        struct {
            attr_id prefix; /* MY or TARGET, as it was spelled */
            enum keyword keyword;
        };
    };
};

struct expr {
    atomic_uint references;
    uint32_t count;
    char *_Atomic exact_text; /* made at the first call of expr_exact_text */
    struct node nodes[];      /* the root is first */
};

#define TOO_DEEP_MESSAGE "the expression is nested too deeply: the limit is %d levels"
#define BAD_NAME_MESSAGE \
    "an attribute's name must have 1 to 512 characters, and a process holds a million names"

/* Returns whether it was the last. The only holder has nobody to race with, and skips the costly step. */
static inline bool drop_reference(atomic_uint *references)
{
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

static inline bool node_is_constant(const struct node *node)
{
    return node->kind < NODE_NAME;
}

static inline bool node_is_reference(const struct node *node)
{
    return node->kind >= NODE_NAME && node->kind <= NODE_ROOT;
}

static inline bool node_has_children(const struct node *node)
{
    return node->kind >= NODE_UNARY && node->kind <= NODE_LIST;
}

static inline struct value node_value(const struct node *node)
{
    return (struct value){.type = node->kind, .zone = node->zone, .integer = node->bits};
}

static inline struct node node_of_value(struct value value)
{
    return (struct node){.kind = (uint8_t)value.type, .zone = value.zone, .bits = value.integer};
}

enum node_time {
    NODE_TIME_NONE,
    NODE_TIME_VALID,
    NODE_TIME_MALFORMED,
};

/* absTime("...") and relTime("...") are how times are written as constants. */
enum node_time call_as_time(const struct function *function, const char *text, struct value *time);
bool node_as_time(const struct node *node, struct value *time);

/* Text in the new syntax that parses back to the same tree. It lives as long as the expression. */
const char *expr_exact_text(const struct expr *expr);

/* Parses one "[...]" in the new syntax at *cursor, and moves that past it, or to the fault. */
struct classad *classad_parse_next(const char **cursor, struct error *err);
