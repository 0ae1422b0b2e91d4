/* Finds the attributes that an expression can read. Definitions wait in a queue, so a long run of them costs
 * no stack. */
#include "classad/references.h"

#include "classad/function.h"

struct search {
    struct references *found;
    const struct classad *my;
    struct attr_set queued;
    int evals; /* nested calls of eval() whose text is being read */
};

static void visit(struct search *search, const struct node *node, const struct scope *nested);

static bool note_my(struct search *search, attr_id attr)
{
    attr_set_add(&search->found->my, attr);
    const struct definition *definition = classad_find(search->my, attr);
    if (definition && definition->type == DEFINED_EXPR)
        attr_set_add(&search->queued, attr);
    return definition != NULL;
}

static void visit_reference(struct search *search, const struct node *node, const struct scope *nested)
{
    if (node->kind == NODE_TARGET)
        attr_set_add(&search->found->target, node->attr);
    else if ((node->kind != NODE_ROOT && scope_bind(nested, node->attr).definition) ||
             note_my(search, node->attr))
        return;

    if (node->keyword == KEYWORD_CURRENT_TIME)
        search->found->is_volatile = true;
    else if (node->keyword != KEYWORD_NONE)
        search->found->is_open = true;
    else if (node->kind == NODE_NAME)
        attr_set_add(&search->found->target, node->attr);
}

/* Takes parent.X, other.X and TARGET["X"] as one name, rather than as a use of the whole ad. */
static bool visit_qualified(struct search *search, const struct node *base, const struct node *step)
{
    if (base->kind != NODE_NAME || base->keyword == KEYWORD_NONE || base->keyword == KEYWORD_CURRENT_TIME ||
        classad_has(search->my, base->attr))
        return false;
    struct node reference = {.kind = base->keyword == KEYWORD_TARGET ? NODE_TARGET : NODE_MY};
    if (step->op == OP_SELECT) {
        reference.attr = step->attr;
        reference.keyword = step->keyword;
    } else if (step->op == OP_SUBSCRIPT && step->kind == VALUE_STRING) {
        reference.attr = attr_intern(step->string, strlen(step->string));
    } else {
        return false;
    }
    visit_reference(search, &reference, NULL);
    return true;
}

static void visit_chain(struct search *search, const struct node *chain, const struct scope *nested)
{
    const struct node *steps = chain->children;
    for (uint32_t i = visit_qualified(search, steps, steps + 1) ? 2 : 0; i < chain->count; i++) {
        if (steps[i].op != OP_SELECT) {
            visit(search, &steps[i], nested);
        } else if (i > 1 || steps->kind != NODE_AD || !classad_has(steps->ad, steps[i].attr)) {
            /* A name that a nested ad lacks is sought in the ad around it, which may be either side. */
            note_my(search, steps[i].attr);
            attr_set_add(&search->found->target, steps[i].attr);
            search->found->is_volatile |= steps[i].keyword == KEYWORD_CURRENT_TIME;
        }
    }
}

static void visit_evaluated_text(struct search *search, const struct node *argument,
                                 const struct scope *nested)
{
    if (argument->kind != VALUE_STRING || search->evals) {
        search->found->is_open = true;
        return;
    }
    struct error ignored;
    AUTO_EXPR struct expr *expr = expr_parse(argument->string, CLASSAD_NEW, &ignored);
    search->evals++;
    if (expr)
        visit(search, expr->nodes, nested);
    search->evals--;
}

static void visit_call(struct search *search, const struct node *call, const struct scope *nested)
{
    const struct function *function = call->children[0].function;
    if (!function)
        return;
    search->found->is_volatile |= function_is_volatile(function, call->count - 1);
    for (uint32_t i = 1; i < call->count; i++) {
        visit(search, &call->children[i], nested);
        if (function->traits & FUNCTION_EVALUATES_TEXT)
            visit_evaluated_text(search, &call->children[i], nested);
    }
}

static void visit(struct search *search, const struct node *node, const struct scope *nested)
{
    if (node_is_reference(node)) {
        visit_reference(search, node, nested);
    } else if (node->kind == NODE_CHAIN) {
        visit_chain(search, node, nested);
    } else if (node->kind == NODE_CALL) {
        visit_call(search, node, nested);
    } else if (node->kind == NODE_AD) {
        const struct definition *definition = NULL;
        for (size_t at = 0; (definition = classad_next_definition(node->ad, &at));)
            if (definition->type == DEFINED_EXPR)
                visit(search, definition->expr->nodes, &(struct scope){.ad = node->ad, .outer = nested});
    } else if (node_has_children(node)) {
        for (uint32_t i = 0; i < node->count; i++)
            visit(search, &node->children[i], nested);
    }
}

static void finish(struct search *search)
{
    for (size_t i = 0; i < search->queued.count; i++)
        visit(search, classad_find(search->my, search->queued.items[i])->expr->nodes, NULL);
    attr_set_release(&search->queued);
}

void references_of_expr(struct references *found, const struct expr *expr, const struct classad *my)
{
    struct search search = {.found = found, .my = my};
    visit(&search, expr->nodes, NULL);
    finish(&search);
}

void references_of_attr(struct references *found, attr_id attr, const struct classad *my)
{
    struct search search = {.found = found, .my = my};
    note_my(&search, attr);
    finish(&search);
}

void references_release(struct references *found)
{
    attr_set_release(&found->my);
    attr_set_release(&found->target);
    *found = (struct references){0};
}
