#include "classad/clauses.h"

#include "classad/print.h"
#include "classad/unparse.h"

void clauses_release(struct clauses *clauses)
{
    VEC_FOREACH (clause, clauses)
        expr_unref(*clause);
    VEC_RELEASE(clauses);
}

static struct expr *expr_of_node(struct node node)
{
    AUTO_BUFFER struct buffer text = {0};
    node.parentheses = 0;
    unparse(&node, STYLE_EXACT, &text);
    return expr_parse(buffer_text(&text), CLASSAD_NEW, &(struct error){0});
}

/* What stands before the operator of a chain's child. */
static struct node chain_before(const struct node *chain, uint32_t child)
{
    return child == 1 ? chain->children[0]
                      : (struct node){.kind = NODE_CHAIN, .count = child, .children = chain->children};
}

static void split(struct node node, struct clauses *clauses)
{
    if (node.kind != NODE_CHAIN || node.children[node.count - 1].op != OP_AND) {
        struct expr *clause = expr_of_node(node);
        if (clause)
            VEC_PUSH(clauses, clause);
        return;
    }
    uint32_t first = node.count - 1;
    while (first > 1 && node.children[first - 1].op == OP_AND)
        first--;
    split(chain_before(&node, first), clauses);
    for (uint32_t i = first; i < node.count; i++)
        split(node.children[i], clauses);
}

void clauses_of_expr(const struct expr *expr, struct clauses *clauses)
{
    split(expr->nodes[0], clauses);
}

void clauses_of_attr(const struct classad *ad, attr_id attr, struct clauses *clauses)
{
    AUTO_BUFFER struct buffer text = {0};
    (void)classad_print_attr(ad, attr, CLASSAD_NEW, &text);
    AUTO_EXPR struct expr *expr = expr_parse(buffer_text(&text), CLASSAD_NEW, &(struct error){0});
    if (expr)
        clauses_of_expr(expr, clauses);
}

static attr_id own_attr(const struct node *node)
{
    return node->kind == NODE_NAME || node->kind == NODE_MY ? node->attr : 0;
}

attr_id expr_own_attr(const struct expr *expr)
{
    return own_attr(&expr->nodes[0]);
}

/* Of the node's own ad if "my" is NULL, and else of the target. */
static attr_id compared_attr(const struct node *node, const struct classad *my)
{
    if (!my)
        return own_attr(node);
    return node->kind == NODE_TARGET || (node->kind == NODE_NAME && !classad_has(my, node->attr)) ? node->attr
                                                                                                  : 0;
}

struct expr *clause_as_comparison(const struct expr *clause, attr_id *attr, enum relation *relation)
{
    return clause_as_demand(clause, NULL, attr, relation);
}

struct expr *clause_as_demand(const struct expr *clause, const struct classad *my, attr_id *attr,
                              enum relation *relation)
{
    static const struct {
        enum op op;
        enum relation as_written, mirrored;
    } relations[] = {
        {OP_LESS, RELATION_LESS, RELATION_GREATER},
        {OP_LESS_EQUAL, RELATION_AT_MOST, RELATION_AT_LEAST},
        {OP_EQUAL, RELATION_EQUAL, RELATION_EQUAL},
        {OP_IS, RELATION_EQUAL, RELATION_EQUAL},
        {OP_GREATER_EQUAL, RELATION_AT_LEAST, RELATION_AT_MOST},
        {OP_GREATER, RELATION_GREATER, RELATION_LESS},
    };
    const struct node *chain = &clause->nodes[0];
    if (chain->kind != NODE_CHAIN)
        return NULL;
    struct node left = chain_before(chain, chain->count - 1), right = chain->children[chain->count - 1];
    bool is_mirrored = !compared_attr(&left, my);
    *attr = compared_attr(is_mirrored ? &right : &left, my);
    for (size_t i = 0; *attr && i < COUNT_OF(relations); i++) {
        if (relations[i].op == right.op) {
            *relation = is_mirrored ? relations[i].mirrored : relations[i].as_written;
            return expr_of_node(is_mirrored ? left : right);
        }
    }
    return NULL;
}
