/* operators.h: the operators that need only their operands' values. Private to this folder. */
#pragma once

#include "classad/evaluator.h"

struct value operate_unary(enum op op, struct value operand);
/* Bitwise, comparing and arithmetic operators. */
struct value operate(struct evaluator *evaluator, enum op op, struct value left, struct value right);

/* Whether a comparing operator holds, given an order that is below, at or above zero. */
static inline bool order_satisfies(enum op op, int order)
{
    enum {
        BELOW = 1,
        SAME = 2,
        ABOVE = 4
    };
    static const uint8_t accepted[OP_COUNT] = {
        [OP_IS] = SAME,       [OP_ISNT] = BELOW | ABOVE,
        [OP_EQUAL] = SAME,    [OP_NOT_EQUAL] = BELOW | ABOVE,
        [OP_LESS] = BELOW,    [OP_LESS_EQUAL] = BELOW | SAME,
        [OP_GREATER] = ABOVE, [OP_GREATER_EQUAL] = ABOVE | SAME,
    };
    return accepted[op] >> ((order >= 0) + (order > 0)) & 1;
}

static inline bool op_compares(enum op op)
{
    return op >= OP_IS && op <= OP_GREATER_EQUAL;
}

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))
