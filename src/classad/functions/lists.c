/* Functions on lists. */
#include "classad/function.h"
#include "classad/operators.h"

BODY(size)
{
    struct value value = call->args[0];
    if (value.type == VALUE_STRING)
        return int_value((int64_t)strlen(value.string));
    if (value.type == VALUE_LIST)
        return int_value((int64_t)value.list->count);
    if (value.type != VALUE_AD)
        return ERROR_VALUE;
    size_t count = 0, at = 0;
    while (classad_next_definition(value.scope->ad, &at))
        count++;
    (void)evaluator_spend(call->evaluator, at);
    return int_value((int64_t)count);
}

static bool holds(struct evaluator *evaluator, enum op op, struct value left, struct value right)
{
    return value_to_bool(operate(evaluator, op, left, right), false);
}

/* The number as the type that a sum of "a" and "b" has. */
static struct value common_type(struct value number, struct value a, struct value b)
{
    bool is_real = a.type == VALUE_REAL || b.type == VALUE_REAL;
    return is_real ? convert_to_real(number) : int_value(value_to_int(number, 0));
}

/* Undefined items are left out. */
BODY(summarize)
{
    const struct value_list *list = call->args[0].list;
    bool adds = call->variant == SUMMARY_SUM || call->variant == SUMMARY_AVERAGE;
    enum op beats = call->variant == SUMMARY_LEAST ? OP_LESS : OP_GREATER;
    struct value result = adds ? int_value(0) : UNDEFINED_VALUE;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct value item = evaluate_item(call->evaluator, list, i);
        if (item.type == VALUE_UNDEFINED)
            continue;
        if (!value_is_number(item))
            return ERROR_VALUE;
        if (count++ == 0)
            result = item;
        else if (adds)
            result = operate(call->evaluator, OP_PLUS, result, item);
        else
            result = common_type(holds(call->evaluator, beats, item, result) ? item : result, result, item);
    }
    if (call->variant == SUMMARY_AVERAGE && count)
        return operate(call->evaluator, OP_DIVIDE, result, real_value((double)count));
    return result;
}

BODY(member)
{
    struct value sought = call->args[0], list = call->args[1];
    enum op op = (enum op)call->variant;
    if (list.type == VALUE_UNDEFINED)
        return list;
    if (list.type != VALUE_LIST || sought.type == VALUE_LIST || sought.type == VALUE_AD ||
        (sought.type == VALUE_ERROR && op != OP_IS))
        return ERROR_VALUE;
    for (size_t i = 0; i < list.list->count; i++)
        if (holds(call->evaluator, op, evaluate_item(call->evaluator, list.list, i), sought))
            return bool_value(true);
    return bool_value(false);
}

static enum op comparison_named(const char *name)
{
    if (strcmp(name, "is") == 0)
        return OP_IS;
    if (strcmp(name, "isnt") == 0)
        return OP_ISNT;
    for (enum op op = OP_EQUAL; op <= OP_GREATER_EQUAL; op++)
        if (strcmp(name, op_syntax[op].text) == 0)
            return op;
    return OP_NONE;
}

/* The variant is the outcome that ends the search. As in HTCondor, an undefined one ends it with false. */
BODY(compare_each)
{
    struct value list = call->args[1];
    enum op op = comparison_named(call_string_or(call, 0, ""));
    if (call->args[0].type == VALUE_UNDEFINED || (op && list.type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    if (!op || list.type != VALUE_LIST)
        return ERROR_VALUE;
    for (size_t i = 0; i < list.list->count; i++) {
        struct value outcome =
            operate(call->evaluator, op, evaluate_item(call->evaluator, list.list, i), call->args[2]);
        if (outcome.type == VALUE_UNDEFINED)
            return bool_value(false);
        if (outcome.type != VALUE_BOOL || outcome.boolean == call->variant)
            return outcome;
    }
    return bool_value(!call->variant);
}
