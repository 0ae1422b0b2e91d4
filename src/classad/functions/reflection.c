/* Functions whose arguments are expressions rather than values. */
#include "base/text.h"
#include "classad/function.h"
#include "classad/regex.h"
#include "classad/unparse.h"

BODY(if_then_else)
{
    return evaluate_choice(call->evaluator, call->nodes, call->count, call->scope);
}

BODY(eval)
{
    enum {
        STEPS_PER_PARSE = 32
    };
    struct error ignored;
    if (!evaluator_spend(call->evaluator, STEPS_PER_PARSE + strlen(call->args[0].string)))
        return ERROR_VALUE;
    struct expr *expr = expr_parse(call->args[0].string, CLASSAD_NEW, &ignored);
    if (!expr)
        return ERROR_VALUE;
    evaluator_take_expr(call->evaluator, expr);
    return evaluate(call->evaluator, expr->nodes, call->scope);
}

/* X, MY.X, or anything.X */
static bool is_reference(const struct node *node)
{
    return !node->parentheses &&
           (node_is_reference(node) ||
            (node->kind == NODE_CHAIN && node->children[node->count - 1].op == OP_SELECT));
}

/* The definition behind a node for which is_reference holds. */
static struct binding bind(struct evaluator *evaluator, const struct node *node, const struct scope *scope)
{
    if (node->kind != NODE_CHAIN)
        return reference_bind(node, scope);
    struct node base = *node;
    base.count--;
    struct value ad = evaluate(evaluator, &base, scope);
    return scope_bind(ad.type == VALUE_AD ? ad.scope : NULL, node->children[base.count].attr);
}

BODY(unparse)
{
    if (!is_reference(call->nodes))
        return ERROR_VALUE;
    const struct definition *definition =
        call->nodes->kind == NODE_NAME ? classad_find(call->scope->ad, call->nodes->attr) : NULL;
    if (!definition)
        return string_value("");
    struct node node = definition_node(definition);
    struct buffer *out = evaluator_begin_string(call->evaluator);
    unparse(&node, STYLE_INDENTED, out);
    (void)evaluator_spend(call->evaluator, out->size);
    return evaluator_end_string(call->evaluator);
}

struct unresolved {
    struct evaluator *evaluator;
    struct intmap followed; /* definitions, by their address */
    struct strmap names;    /* any value */
};

static void gather(struct unresolved *search, const struct node *node, const struct scope *scope);

static void gather_definition(struct unresolved *search, struct binding binding)
{
    const struct definition *definition = binding.definition;
    if (definition->type == DEFINED_EXPR && !intmap_put(&search->followed, (uintptr_t)definition, search))
        gather(search, definition->expr->nodes, binding.scope);
}

static void gather_reference(struct unresolved *search, const struct node *node, const struct scope *scope)
{
    /* A plain name that only the other side defines counts as unresolved. */
    struct binding binding =
        node->kind == NODE_NAME ? scope_bind(scope, node->attr) : reference_bind(node, scope);
    if (binding.definition) {
        gather_definition(search, binding);
    } else if (node->keyword == KEYWORD_NONE || (node->keyword == KEYWORD_TARGET && !scope->target)) {
        AUTO_FREE char *name = xasprintf("%s%s", node->kind == NODE_TARGET && !scope->target ? "TARGET." : "",
                                         attr_name(node->attr));
        strmap_put(&search->names, name, search);
    }
}

static void gather(struct unresolved *search, const struct node *node, const struct scope *scope)
{
    enum {
        STEPS_PER_NODE = 8
    };
    if (!evaluator_descend(search->evaluator, STEPS_PER_NODE))
        return;
    if (node_is_reference(node)) {
        gather_reference(search, node, scope);
    } else if (node->kind == NODE_AD) {
        struct binding inner = {.scope = evaluator_nest(search->evaluator, node->ad, scope).scope};
        for (size_t at = 0; (inner.definition = classad_next_definition(node->ad, &at));)
            gather_definition(search, inner);
    } else if (node_has_children(node)) {
        for (uint32_t i = node->kind == NODE_CALL; i < node->count; i++)
            if (node->children[i].op != OP_SELECT)
                gather(search, &node->children[i], scope);
    }
    search->evaluator->depth--;
}

/* The names that the definition reaches and nothing defines, sorted with "TARGET." still before some. */
static struct strings unresolved_names(struct evaluator *evaluator, struct binding binding)
{
    struct unresolved search = {.evaluator = evaluator, .names = {.ignore_case = true}};
    gather_definition(&search, binding);
    struct strings names = {0};
    const char *name = NULL;
    for (size_t at = 0; strmap_next(&search.names, &at, &name);)
        strings_add(&names, name);
    strings_sort_nocase(&names);
    intmap_release(&search.followed);
    strmap_release(&search.names);
    return names;
}

/* The names joined by commas or, given a pattern, whether it matches one. */
BODY(unresolved)
{
    struct evaluator *evaluator = call->evaluator;
    if (!is_reference(call->nodes))
        return ERROR_VALUE;
    struct binding binding = bind(evaluator, call->nodes, call->scope);
    if (!binding.definition)
        return UNDEFINED_VALUE;
    const struct regex *regex = NULL;
    if (call->count == 2) {
        struct value pattern = evaluate(evaluator, &call->nodes[1], call->scope);
        regex = pattern.type == VALUE_STRING ? regex_get(evaluator, pattern.string, "i") : NULL;
        if (!regex)
            return ERROR_VALUE;
    }
    AUTO_STRINGS struct strings names = unresolved_names(evaluator, binding);
    struct buffer *out = evaluator_begin_string(evaluator);
    VEC_FOREACH (name, &names) {
        const char *bare = text_after(*name, "TARGET.") ?: *name;
        if (regex && value_to_bool(regex_matches(evaluator, regex, bytes_of_text(bare)), false))
            return bool_value(true);
        buffer_printf(out, "%s%s", out->size ? "," : "", bare);
    }
    return regex ? bool_value(false) : evaluator_end_string(evaluator);
}

/* A first argument that names an attribute stands for that attribute's expression. */
static struct node expression_to_repeat(const struct call *call)
{
    struct binding binding = {0};
    if (is_reference(call->nodes))
        binding = bind(call->evaluator, call->nodes, call->scope);
    return binding.definition ? definition_node(binding.definition) : call->nodes[0];
}

static struct value evaluate_within(struct evaluator *evaluator, const struct node *node,
                                    struct value context)
{
    if (context.type != VALUE_AD)
        return context.type == VALUE_UNDEFINED ? context : ERROR_VALUE;
    struct scope *scope = evaluator_allocate(evaluator, sizeof *scope);
    *scope = *context.scope;
    scope->fallback = scope->target;
    return evaluate(evaluator, node, scope);
}

BODY(eval_in_each)
{
    struct evaluator *evaluator = call->evaluator;
    struct value contexts = evaluate(evaluator, &call->nodes[1], call->scope);
    if (contexts.type != VALUE_LIST)
        return contexts.type == VALUE_UNDEFINED ? contexts : ERROR_VALUE;
    struct node node = expression_to_repeat(call);
    struct list_builder results = {0};
    for (size_t i = 0; i < contexts.list->count; i++)
        list_builder_add(evaluator, &results,
                         evaluate_within(evaluator, &node, evaluate_item(evaluator, contexts.list, i)));
    return list_builder_finish(evaluator, &results);
}

BODY(count_matches)
{
    struct value results = fn_eval_in_each(call);
    if (results.type == VALUE_ERROR)
        return results;
    int64_t count = 0;
    for (size_t i = 0; i < value_list_size(results); i++)
        count += value_to_bool(node_value(&results.list->items[i]), false);
    return int_value(count);
}
