/* Expressions: their lifetime, and what can be told of one without evaluating it. */
#include "classad/expr.h"

#include "classad/function.h"
#include "classad/times.h"
#include "classad/unparse.h"

const struct op_syntax op_syntax[OP_COUNT] = {
    [OP_NONE] = {"", 0},
    [OP_OR] = {"||", 1},
    [OP_AND] = {"&&", 2},
    [OP_BIT_OR] = {"|", 3},
    [OP_BIT_XOR] = {"^", 4},
    [OP_BIT_AND] = {"&", 5},
    [OP_IS] = {"=?=", 6},
    [OP_ISNT] = {"=!=", 6},
    [OP_EQUAL] = {"==", 6},
    [OP_NOT_EQUAL] = {"!=", 6},
    [OP_LESS] = {"<", 7},
    [OP_LESS_EQUAL] = {"<=", 7},
    [OP_GREATER] = {">", 7},
    [OP_GREATER_EQUAL] = {">=", 7},
    [OP_SHIFT_LEFT] = {"<<", 8},
    [OP_SHIFT_RIGHT] = {">>", 8},
    [OP_SHIFT_RIGHT_UNSIGNED] = {">>>", 8},
    [OP_PLUS] = {"+", 9},
    [OP_MINUS] = {"-", 9},
    [OP_TIMES] = {"*", 10},
    [OP_DIVIDE] = {"/", 10},
    [OP_MODULUS] = {"%", 10},
    [OP_NOT] = {"!", 0},
    [OP_BIT_NOT] = {"~", 0},
    [OP_ELVIS] = {"?:", 0},
    [OP_SELECT] = {".", 0},
    [OP_SUBSCRIPT] = {"[", 0},
};

struct expr *expr_ref(struct expr *expr)
{
    if (expr)
        atomic_fetch_add_explicit(&expr->references, 1, memory_order_relaxed);
    return expr;
}

void expr_unref(struct expr *expr)
{
    if (!expr || !drop_reference(&expr->references))
        return;
    for (uint32_t i = 0; i < expr->count; i++)
        if (expr->nodes[i].kind == NODE_AD)
            classad_unref(expr->nodes[i].ad);
    free(expr->exact_text);
    free(expr);
}

bool expr_literal(const struct expr *expr, struct value *value)
{
    if (!node_is_constant(expr->nodes))
        return node_as_time(expr->nodes, value);
    *value = node_value(expr->nodes);
    return true;
}

const struct classad *expr_as_classad(const struct expr *expr)
{
    return expr->nodes->kind == NODE_AD ? expr->nodes->ad : NULL;
}

enum node_time call_as_time(const struct function *function, const char *text, struct value *time)
{
    if (!function || !(function->traits & FUNCTION_WRITES_TIME))
        return NODE_TIME_NONE;
    *time = function->variant == VALUE_ABSTIME ? abstime_parse(text) : reltime_parse(text);
    return time->type == VALUE_ERROR ? NODE_TIME_MALFORMED : NODE_TIME_VALID;
}

bool node_as_time(const struct node *node, struct value *time)
{
    return node->kind == NODE_CALL && node->count == 2 && node->children[1].kind == VALUE_STRING &&
           call_as_time(node->children[0].function, node->children[1].string, time) == NODE_TIME_VALID;
}

const char *expr_exact_text(const struct expr *expr)
{
    char *known = expr->exact_text;
    if (known)
        return known;
    AUTO_BUFFER struct buffer printed = {0};
    unparse(expr->nodes, STYLE_EXACT, &printed);
    char *text = xstrdup(buffer_text(&printed));
    if (atomic_compare_exchange_strong(&((struct expr *)expr)->exact_text, &known, text))
        return text;
    free(text);
    return known;
}

void expr_print(const struct expr *expr, enum classad_syntax syntax, struct buffer *out)
{
    unparse(expr->nodes, style_of(syntax), out);
}
