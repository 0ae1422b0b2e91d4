/* Calls: finding a function's row, and checking the arguments against it. */
#include "classad/function.h"

#include "base/text.h"
#include "classad/regex.h"

#define ANY_NUMBER UINT32_MAX

static const struct function functions[] = {
#define FUNCTION(name, fewest, most, types, traits, body, variant, ...) \
    {#name, fewest, most, types, traits, fn_##body, variant},
#include "classad/functions/table.def"
#undef FUNCTION
};

const struct function *function_find(attr_id name)
{
    /* Each holds a name's key, and above it the row that was found for that name. */
    static atomic_uint recent[256];
    atomic_uint *memo = &recent[attr_key(name) % COUNT_OF(recent)];
    unsigned known = atomic_load_explicit(memo, memory_order_relaxed);
    if (known && attr_key(known) == attr_key(name))
        return &functions[known >> ATTR_KEY_BITS];
    const char *text = attr_name(name);
    for (unsigned row = 0; row < COUNT_OF(functions); row++) {
        if (functions[row].name[0] == (text[0] | 0x20) && text_equal_nocase(functions[row].name, text)) {
            atomic_store_explicit(memo, row << ATTR_KEY_BITS | attr_key(name), memory_order_relaxed);
            return &functions[row];
        }
    }
    return NULL;
}

bool function_is_volatile(const struct function *function, size_t argument_count)
{
    return function->traits & FUNCTION_VOLATILE ||
           (function->traits & FUNCTION_DEFAULTS_TO_NOW && argument_count == 0);
}

static bool conform(struct evaluator *evaluator, char type, struct value *argument)
{
    switch (type) {
    case 't':
        *argument = convert_to_string(evaluator, *argument);
        __attribute__((fallthrough));
    case 's':
        return argument->type == VALUE_STRING;
    case 'r':
        *argument = convert_to_real(*argument);
        return argument->type == VALUE_REAL;
    case 'i':
        return argument->type == VALUE_INT;
    case 'l':
        return argument->type == VALUE_LIST;
    default:
        return true;
    }
}

static struct value call_with_values(const struct function *function, struct call *call, struct value *args)
{
    unsigned seen = 0;
    for (size_t i = 0; i < call->count; i++) {
        args[i] = evaluate(call->evaluator, &call->nodes[i], call->scope);
        seen |= 1U << args[i].type;
        if (args[i].type == VALUE_STRING && !evaluator_spend_on_text(call->evaluator, args[i].string))
            return ERROR_VALUE;
    }
    if (seen & 1U << VALUE_ERROR && function->traits & FUNCTION_PASSES_ERROR)
        return ERROR_VALUE;
    if (seen & 1U << VALUE_UNDEFINED && function->traits & FUNCTION_PASSES_UNDEFINED)
        return UNDEFINED_VALUE;
    const char *type = function->types;
    for (size_t i = 0; i < call->count; i++, type += type[1] != '\0')
        if (!conform(call->evaluator, *type, &args[i]))
            return ERROR_VALUE;
    call->args = args;
    return function->body(call);
}

struct value function_call(struct evaluator *evaluator, const struct node *node, const struct scope *scope)
{
    const struct function *function = node->children[0].function;
    size_t count = node->count - 1;
    if (!function || count < function->fewest || count > function->most)
        return ERROR_VALUE;
    struct call call = {evaluator, scope, node->children + 1, NULL, count, function->variant};
    if (function->traits & FUNCTION_LAZY)
        return function->body(&call);
    struct value few[4];
    return call_with_values(
        function, &call, count <= COUNT_OF(few) ? few : evaluator_allocate(evaluator, count * sizeof *few));
}

void list_builder_add(struct evaluator *evaluator, struct list_builder *list, struct value item)
{
    if (!evaluator_spend(evaluator, 1))
        return;
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 8;
        struct node *items = evaluator_allocate(evaluator, list->capacity * sizeof *items);
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
    }
    list->items[list->count++] = node_of_value(item);
}

struct value list_builder_finish(struct evaluator *evaluator, const struct list_builder *list)
{
    return evaluator_list(evaluator, list->items, list->count, NULL);
}
