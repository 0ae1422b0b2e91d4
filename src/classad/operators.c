/* Operators on values. Integers wrap around, and booleans count as 0 and 1. */
#include "classad/operators.h"

#include <math.h>

#include "classad/times.h"

static struct value wrapped(uint64_t bits)
{
    return int_value((int64_t)bits);
}

struct value operate_unary(enum op op, struct value operand)
{
    if (op == OP_NOT) {
        struct value truth = value_truth(operand);
        return truth.type == VALUE_BOOL ? bool_value(!truth.boolean) : truth;
    }
    if (operand.type == VALUE_UNDEFINED)
        return operand;
    if (operand.type == VALUE_INT && op == OP_PLUS)
        return operand;
    if (operand.type == VALUE_INT)
        return wrapped(op == OP_MINUS ? -(uint64_t)operand.integer : ~(uint64_t)operand.integer);
    if (op == OP_BIT_NOT || (operand.type != VALUE_REAL && operand.type != VALUE_RELTIME))
        return ERROR_VALUE;
    if (op == OP_MINUS)
        operand.real = -operand.real;
    return operand;
}

static struct value compare_reals(enum op op, double left, double right)
{
    if (isunordered(left, right))
        return bool_value(op == OP_NOT_EQUAL || op == OP_ISNT);
    return bool_value(order_satisfies(op, ORDER_OF(left, right)));
}

static struct value compare_strings(struct evaluator *evaluator, enum op op, const char *left,
                                    const char *right)
{
    if (!evaluator_spend_on_text(evaluator, left))
        return ERROR_VALUE;
    return bool_value(
        order_satisfies(op, op == OP_IS || op == OP_ISNT ? strcmp(left, right) : strcasecmp(left, right)));
}

static struct value compare(struct evaluator *evaluator, enum op op, struct value left, struct value right)
{
    if (left.type == VALUE_STRING && right.type == VALUE_STRING)
        return compare_strings(evaluator, op, left.string, right.string);
    if (value_is_number(left) && value_is_number(right)) {
        if (left.type == VALUE_REAL || right.type == VALUE_REAL)
            return compare_reals(op, value_to_real(left, 0), value_to_real(right, 0));
        int64_t a = value_to_int(left, 0), b = value_to_int(right, 0);
        return bool_value(order_satisfies(op, ORDER_OF(a, b)));
    }
    if (left.type == VALUE_ABSTIME && right.type == VALUE_ABSTIME)
        return bool_value(order_satisfies(op, ORDER_OF(left.integer, right.integer)));
    if (left.type == VALUE_RELTIME && right.type == VALUE_RELTIME)
        return compare_reals(op, left.real, right.real);
    return ERROR_VALUE;
}

static struct value identify(struct evaluator *evaluator, enum op op, struct value left, struct value right)
{
    if (left.type != right.type || (left.type == VALUE_ABSTIME && left.zone != right.zone))
        return bool_value(op == OP_ISNT);
    return left.type <= VALUE_ERROR ? bool_value(op == OP_IS) : compare(evaluator, op, left, right);
}

/* A count outside 0 to 63 gives what HTCondor gives on x86. */
static struct value shift_right(enum op op, int64_t number, int64_t count)
{
    if (number >= 0)
        return int_value(number >> (count & 63));
    if (op == OP_SHIFT_RIGHT)
        return int_value(number >> MAX(0, MIN(count, 63)));
    return wrapped((uint64_t)number >> 1 >> (((uint64_t)count - 1) & 63));
}

static struct value bitwise(enum op op, int64_t left, int64_t right)
{
    switch (op) {
    case OP_BIT_OR:
        return int_value(left | right);
    case OP_BIT_XOR:
        return int_value(left ^ right);
    case OP_BIT_AND:
        return int_value(left & right);
    case OP_SHIFT_LEFT:
        return wrapped((uint64_t)left << (right & 63));
    default:
        return shift_right(op, left, right);
    }
}

static struct value int_arithmetic(enum op op, int64_t left, int64_t right)
{
    if (op == OP_PLUS)
        return wrapped((uint64_t)left + (uint64_t)right);
    if (op == OP_MINUS)
        return wrapped((uint64_t)left - (uint64_t)right);
    if (op == OP_TIMES)
        return wrapped((uint64_t)left * (uint64_t)right);
    if (right == 0)
        return ERROR_VALUE;
    if (left == INT64_MIN && right == -1)
        return int_value(op == OP_DIVIDE ? INT64_MAX : 0);
    return int_value(op == OP_DIVIDE ? left / right : left % right);
}

static double calculate(enum op op, double left, double right)
{
    if (op == OP_PLUS || op == OP_MINUS)
        return op == OP_PLUS ? left + right : left - right;
    return op == OP_TIMES ? left * right : left / right;
}

/* As in HTCondor, only the positive infinity is an error. */
static struct value real_arithmetic(enum op op, double left, double right)
{
    double result = calculate(op, left, right);
    return op == OP_MODULUS || result == HUGE_VAL ? ERROR_VALUE : real_value(result);
}

static struct value time_arithmetic(enum op op, struct value left, struct value right)
{
    if (left.type != VALUE_ABSTIME &&
        ((op == OP_PLUS && right.type == VALUE_ABSTIME) || (op == OP_TIMES && left.type != VALUE_RELTIME))) {
        struct value first = right;
        right = left;
        left = first;
    }
    bool adds = op == OP_PLUS || op == OP_MINUS, scales = op == OP_TIMES || op == OP_DIVIDE;
    if (left.type == VALUE_ABSTIME && right.type == VALUE_ABSTIME && op == OP_MINUS)
        return reltime_value((double)(left.integer - right.integer));
    if (left.type == VALUE_ABSTIME && right.type == VALUE_RELTIME && adds)
        return abstime_value(int_arithmetic(op, left.integer, int_of_real(right.real)).integer, left.zone);
    if (left.type == VALUE_RELTIME && right.type == VALUE_RELTIME && adds)
        return reltime_value(calculate(op, left.real, right.real));
    if (left.type == VALUE_RELTIME && (right.type == VALUE_INT || right.type == VALUE_REAL) && scales)
        return reltime_value(calculate(op, left.real, value_to_real(right, 0)));
    return ERROR_VALUE;
}

struct value operate(struct evaluator *evaluator, enum op op, struct value left, struct value right)
{
    if (op == OP_IS || op == OP_ISNT)
        return identify(evaluator, op, left, right);
    if (left.type == VALUE_ERROR || right.type == VALUE_ERROR)
        return ERROR_VALUE;
    if (left.type == VALUE_UNDEFINED || right.type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (op_compares(op))
        return compare(evaluator, op, left, right);
    if (op < OP_PLUS)
        return left.type == VALUE_INT && right.type == VALUE_INT ? bitwise(op, left.integer, right.integer)
                                                                 : ERROR_VALUE;
    if (!value_is_number(left) || !value_is_number(right))
        return time_arithmetic(op, left, right);
    if (left.type == VALUE_REAL || right.type == VALUE_REAL)
        return real_arithmetic(op, value_to_real(left, 0), value_to_real(right, 0));
    return int_arithmetic(op, value_to_int(left, 0), value_to_int(right, 0));
}
