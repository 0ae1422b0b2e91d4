/* Evaluation: walking a tree, and finding what its names stand for. */
#include "classad/eval.h"

#include "classad/function.h"
#include "classad/operators.h"
#include "classad/thread_cache.h"

static struct value evaluate_compound(struct evaluator *evaluator, const struct node *node,
                                      const struct scope *scope);

static struct value evaluate_defined_expr(struct evaluator *evaluator, const struct definition *definition,
                                          const struct scope *scope)
{
    size_t steps = 1;
    for (const struct activation *active = evaluator->active; active; active = active->caller, steps++)
        if (active->definition == definition && active->ad == scope->ad)
            return UNDEFINED_VALUE;
    if (!evaluator_descend(evaluator, 1 + steps / BYTES_PER_STEP))
        return ERROR_VALUE;
    struct activation activation = {definition, scope->ad, evaluator->active};
    evaluator->active = &activation;
    struct value value = evaluate(evaluator, definition->expr->nodes, scope);
    evaluator->active = activation.caller;
    evaluator->depth--;
    return value;
}

static inline struct value evaluate_definition(struct evaluator *evaluator,
                                               const struct definition *definition, const struct scope *scope)
{
    if (!definition)
        return UNDEFINED_VALUE;
    return definition->type == DEFINED_EXPR ? evaluate_defined_expr(evaluator, definition, scope)
                                            : definition_value(definition);
}

struct binding scope_bind(const struct scope *scope, attr_id attr)
{
    for (; scope; scope = scope->outer) {
        const struct definition *definition = classad_find(scope->ad, attr);
        if (definition)
            return (struct binding){definition, scope};
    }
    return (struct binding){0};
}

static const struct scope *outermost(const struct scope *scope)
{
    while (scope->outer)
        scope = scope->outer;
    return scope;
}

/* Where the search for a name starts. It is NULL for TARGET.X outside a match. */
static inline const struct scope *first_scope(const struct node *reference, const struct scope *scope)
{
    if (reference->kind == NODE_TARGET)
        return scope->target;
    return reference->kind == NODE_ROOT ? outermost(scope) : scope;
}

/* For a name that the first scope lacks. */
static struct binding bind_further(const struct node *reference, const struct scope *first,
                                   bool may_fall_back)
{
    if (reference->keyword != KEYWORD_NONE && reference->keyword != KEYWORD_TARGET)
        return (struct binding){0};
    struct binding binding = scope_bind(first->outer, reference->attr);
    if (!binding.definition && may_fall_back && reference->keyword == KEYWORD_NONE)
        binding = scope_bind(first->fallback, reference->attr);
    return binding;
}

struct binding reference_bind(const struct node *reference, const struct scope *scope)
{
    const struct scope *first = first_scope(reference, scope);
    if (!first)
        return (struct binding){0};
    struct binding binding = {classad_find(first->ad, reference->attr), first};
    return binding.definition ? binding : bind_further(reference, first, reference->kind == NODE_NAME);
}

static struct value evaluate_further(struct evaluator *evaluator, const struct node *reference,
                                     const struct scope *first, bool may_fall_back)
{
    struct binding binding = bind_further(reference, first, may_fall_back);
    switch (binding.definition ? KEYWORD_NONE : reference->keyword) {
    case KEYWORD_SELF:
        return ad_value(first);
    case KEYWORD_PARENT:
        return ad_value(first->outer);
    case KEYWORD_ROOT:
        return ad_value(outermost(first));
    case KEYWORD_TARGET:
        return ad_value(first->target);
    case KEYWORD_CURRENT_TIME:
        return int_value(evaluator_now(evaluator));
    default:
        return evaluate_definition(evaluator, binding.definition, binding.scope);
    }
}

static inline struct value evaluate_name(struct evaluator *evaluator, const struct node *reference,
                                         const struct scope *first, bool may_fall_back)
{
    if (!first)
        return UNDEFINED_VALUE;
    const struct definition *definition = classad_find(first->ad, reference->attr);
    return definition ? evaluate_definition(evaluator, definition, first)
                      : evaluate_further(evaluator, reference, first, may_fall_back);
}

/* Most operands are leaves, and cost no call. */
__attribute__((always_inline)) static inline struct value
evaluate_operand(struct evaluator *evaluator, const struct node *node, const struct scope *scope)
{
    if (node_is_constant(node))
        return node_value(node);
    if (node_is_reference(node))
        return evaluate_name(evaluator, node, first_scope(node, scope), node->kind == NODE_NAME);
    return evaluate_compound(evaluator, node, scope);
}

struct value evaluate(struct evaluator *evaluator, const struct node *node, const struct scope *scope)
{
    return evaluate_operand(evaluator, node, scope);
}

/* Of a list, it selects from each item. */
static struct value select_from(struct evaluator *evaluator, struct value base, const struct node *name)
{
    if (base.type == VALUE_AD)
        return evaluate_name(evaluator, name, base.scope, false);
    if (base.type == VALUE_UNDEFINED)
        return base;
    if (base.type != VALUE_LIST || !evaluator_descend(evaluator, base.list->count))
        return ERROR_VALUE;
    struct node *items = evaluator_allocate(evaluator, base.list->count * sizeof *items);
    for (size_t i = 0; i < base.list->count; i++)
        items[i] = node_of_value(select_from(evaluator, evaluate_item(evaluator, base.list, i), name));
    evaluator->depth--;
    return evaluator_list(evaluator, items, base.list->count, NULL);
}

static struct value subscript(struct evaluator *evaluator, struct value base, struct value index)
{
    if (base.type == VALUE_LIST && index.type == VALUE_INT && (uint64_t)index.integer < base.list->count)
        return evaluate_item(evaluator, base.list, (size_t)index.integer);
    if (base.type == VALUE_AD && index.type == VALUE_STRING &&
        evaluator_spend_on_text(evaluator, index.string))
        return evaluate_definition(evaluator, classad_find(base.scope->ad, attr_find(index.string)),
                                   base.scope);
    if (base.type == VALUE_ERROR || index.type == VALUE_ERROR)
        return ERROR_VALUE;
    return base.type == VALUE_UNDEFINED || index.type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
}

/* True settles an "or" and false an "and", even beside undefined. */
static inline bool settles(enum op op, struct value truth)
{
    return truth.type == VALUE_BOOL ? truth.boolean == (op == OP_OR) : truth.type == VALUE_ERROR;
}

static inline struct value evaluate_chain(struct evaluator *evaluator, const struct node *chain,
                                          const struct scope *scope)
{
    const struct node *step = chain->children, *end = step + chain->count;
    struct value left = evaluate_operand(evaluator, step, scope);
    while (++step < end) {
        enum op op = step->op;
        if (op <= OP_AND) {
            left = value_truth(left);
            if (settles(op, left))
                continue;
            struct value right = value_truth(evaluate_operand(evaluator, step, scope));
            if (left.type == VALUE_BOOL || settles(op, right))
                left = right;
        } else if (op < OP_ELVIS) {
            struct value right = evaluate_operand(evaluator, step, scope);
            if (left.type == VALUE_INT && right.type == VALUE_INT && op_compares(op))
                left = bool_value(order_satisfies(op, ORDER_OF(left.integer, right.integer)));
            else
                left = operate(evaluator, op, left, right);
        } else if (op == OP_SELECT) {
            left = select_from(evaluator, left, step);
        } else if (op == OP_SUBSCRIPT) {
            left = subscript(evaluator, left, evaluate(evaluator, step, scope));
        } else if (left.type == VALUE_UNDEFINED) {
            left = evaluate(evaluator, step, scope);
        }
    }
    return left;
}

struct value evaluate_choice(struct evaluator *evaluator, const struct node *parts, size_t count,
                             const struct scope *scope)
{
    for (; count > 1; count -= 2, parts += 2) {
        struct value condition = value_truth(evaluate(evaluator, parts, scope));
        if (condition.type != VALUE_BOOL)
            return condition;
        if (condition.boolean)
            return evaluate(evaluator, parts + 1, scope);
    }
    return evaluate(evaluator, parts, scope);
}

static struct value evaluate_compound(struct evaluator *evaluator, const struct node *node,
                                      const struct scope *scope)
{
    if (node->kind == NODE_LIST)
        return evaluator_list(evaluator, node->children, node->count, scope);
    if (node->kind == NODE_AD)
        return evaluator_nest(evaluator, node->ad, scope);
    if (!evaluator_descend(evaluator, node->count))
        return ERROR_VALUE;
    struct value value;
    if (node->kind == NODE_CHAIN)
        value = evaluate_chain(evaluator, node, scope);
    else if (node->kind == NODE_CALL)
        value = function_call(evaluator, node, scope);
    else if (node->kind == NODE_CHOICE)
        value = evaluate_choice(evaluator, node->children, node->count, scope);
    else
        value = operate_unary(node->children->op, evaluate(evaluator, node->children, scope));
    evaluator->depth--;
    return value;
}

static inline void begin(struct evaluator *evaluator, const struct classad *my, const struct classad *target)
{
    if (evaluator->holds_memory)
        evaluator_release_memory(evaluator);
    const struct scope *other = target ? &evaluator->target : NULL;
    evaluator->my = (struct scope){.ad = my, .target = other, .fallback = other};
    evaluator->target = (struct scope){.ad = target, .target = &evaluator->my, .fallback = &evaluator->my};
    evaluator->budget = WORK_BUDGET;
    evaluator->was_volatile = false;
}

static inline struct value finish(const struct evaluator *evaluator, struct value value)
{
    return evaluator->budget < 0 ? ERROR_VALUE : value;
}

struct value eval_expr(struct evaluator *evaluator, const struct expr *expr, const struct classad *my,
                       const struct classad *target)
{
    begin(evaluator, my, target);
    return finish(evaluator, evaluate(evaluator, expr->nodes, &evaluator->my));
}

struct value eval_attr(struct evaluator *evaluator, attr_id attr, const struct classad *my,
                       const struct classad *target)
{
    begin(evaluator, my, target);
    return finish(evaluator, evaluate_definition(evaluator, classad_find(my, attr), &evaluator->my));
}

bool eval_match(struct evaluator *evaluator, const struct classad *a, const struct classad *b)
{
    attr_id requirements = ATTR("Requirements");
    if (!value_to_bool(eval_attr(evaluator, requirements, a, b), false))
        return false;
    bool was_volatile = evaluator->was_volatile;
    bool matches = value_to_bool(eval_attr(evaluator, requirements, b, a), false);
    evaluator->was_volatile |= was_volatile;
    return matches;
}

size_t value_list_size(struct value list)
{
    return list.type == VALUE_LIST ? list.list->count : 0;
}

struct value value_list_item(struct evaluator *evaluator, struct value list, size_t index)
{
    return finish(evaluator, subscript(evaluator, list, int_value((int64_t)index)));
}

const struct classad *value_ad(struct value ad)
{
    return ad.type == VALUE_AD ? ad.scope->ad : NULL;
}

bool value_to_bool(struct value value, bool fallback)
{
    return value.type == VALUE_BOOL ? value.boolean : value_to_real(value, fallback) != 0;
}

int64_t value_to_int(struct value value, int64_t fallback)
{
    if (value.type == VALUE_REAL)
        return value.real >= 0x1p63 ? INT64_MAX : int_of_real(value.real);
    if (value.type == VALUE_BOOL)
        return value.boolean;
    return value.type == VALUE_INT ? value.integer : fallback;
}

double value_to_real(struct value value, double fallback)
{
    if (value.type == VALUE_REAL)
        return value.real;
    return value_is_number(value) ? (double)value_to_int(value, 0) : fallback;
}

static inline struct value value_alone(const struct classad *ad, attr_id attr)
{
    const struct definition *definition = classad_find(ad, attr);
    if (definition && definition->type == DEFINED_EXPR)
        return eval_attr(thread_cache()->evaluator, attr, ad, NULL);
    return definition ? definition_value(definition) : UNDEFINED_VALUE;
}

bool classad_get_bool(const struct classad *ad, attr_id attr, bool fallback)
{
    return value_to_bool(value_alone(ad, attr), fallback);
}

int64_t classad_get_int(const struct classad *ad, attr_id attr, int64_t fallback)
{
    return value_to_int(value_alone(ad, attr), fallback);
}

double classad_get_real(const struct classad *ad, attr_id attr, double fallback)
{
    return value_to_real(value_alone(ad, attr), fallback);
}

const char *classad_get_string(const struct classad *ad, attr_id attr, const char *fallback)
{
    const struct definition *definition = classad_find(ad, attr);
    if (!definition)
        return fallback;
    struct node node = definition_node(definition);
    return node.kind == VALUE_STRING ? node.string : fallback;
}
