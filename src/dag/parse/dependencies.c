/* PARENT and CHILD, splices' pins, and cycles. */
#include "dag/parse/parser.h"

enum {
    /* Of a long cycle, so many nodes are shown at its start and at its end. */
    CYCLE_NODES_SHOWN = 8
};

static enum side opposite(enum side side)
{
    return side == SIDE_PARENTS ? SIDE_CHILDREN : SIDE_PARENTS;
}

/* As a parent a splice stands for its nodes that are parents of nothing within it; as a child, likewise. */
static struct dag_indexes ends_of(struct parser *parser, struct splice *splice, enum side side)
{
    if (splice->ends[side].items)
        return splice->ends[side];
    struct node_list ends = {0};
    for (uint32_t node = splice->first_node; node < splice->end_node; node++)
        if (parser->notes.items[node].linked_depth[side] < splice->depth &&
            dag_is_ordinary(&parser->dag->nodes.items[node]))
            VEC_PUSH(&ends, node);
    splice->ends[side] =
        (struct dag_indexes){dag_keep(parser->dag, ends.items, ends.count * sizeof *ends.items), ends.count};
    VEC_RELEASE(&ends);
    return splice->ends[side];
}

static void add_to_side(struct parser *parser, uint32_t node, enum side side)
{
    struct node_notes *notes = &parser->notes.items[node];
    if (notes->stamp == parser->stamp)
        return;
    notes->stamp = parser->stamp;
    notes->linked_depth[side] = MAX(notes->linked_depth[side], parser->scope->depth);
    VEC_PUSH(&parser->side, node);
}

/* The nodes that the members stand for, each once. */
static struct dag_indexes make_side(struct parser *parser, const struct member *members, size_t count,
                                    enum side side)
{
    parser->side.count = 0;
    parser->stamp++;
    for (size_t i = 0; i < count; i++) {
        struct splice *splice = members[i].splice;
        if (!splice) {
            add_to_side(parser, members[i].node, side);
        } else if (splice->stamp != parser->stamp) {
            splice->stamp = parser->stamp;
            struct dag_indexes ends = ends_of(parser, splice, side);
            VEC_FOREACH (node, &ends)
                add_to_side(parser, *node, side);
        }
    }
    return (struct dag_indexes){
        dag_keep(parser->dag, parser->side.items, parser->side.count * sizeof(uint32_t)), parser->side.count};
}

/* Makes one dependency of the parser's two lists of members. */
static bool commit(struct parser *parser, bool is_weak, const struct fan *fan)
{
    struct dag_indexes sides[2];
    for (enum side side = 0; side < 2; side++)
        sides[side] = make_side(parser, parser->members[side].items, parser->members[side].count, side);
    if (!sides[SIDE_PARENTS].count || !sides[SIDE_CHILDREN].count)
        return true;
    parser->ends += sides[SIDE_PARENTS].count + sides[SIDE_CHILDREN].count;
    if (parser->ends > DAG_MAX_ENDS)
        return error_set(
            &parser->line.error, ERROR_LIMIT,
            "the dependencies name more than %d parents and children in all: put a NOOP node before or "
            "after a splice that is named often",
            DAG_MAX_ENDS);
    VEC_PUSH(&parser->dag->dependencies,
             (struct dag_dependency){sides[SIDE_PARENTS], sides[SIDE_CHILDREN], is_weak});
    VEC_PUSH(&parser->origins, (struct dependency_origin){parser->place, fan});
    return true;
}

static void forget_members(struct parser *parser)
{
    parser->members[SIDE_PARENTS].count = parser->members[SIDE_CHILDREN].count = 0;
}

static bool add_member(struct parser *parser, const char *name, enum side side)
{
    const struct dag_node *node = find_node(parser, name);
    struct splice *splice = node ? NULL : find_splice(parser, name);
    if (!node && !splice)
        return refuse_unknown_name(parser, name);
    if (node && !need_ordinary(parser, node))
        return false;
    if (splice && !splice->is_faulty && splice->first_node == splice->end_node)
        return line_fail(&parser->line, "the splice '%s' has no nodes, so nothing can be ordered by it",
                         name);
    VEC_PUSH(&parser->members[side], (struct member){splice, node ? dag_index(parser->dag, node) : 0});
    return true;
}

/* How many nodes the side stands for, if it is one splice alone; otherwise 0. */
static size_t lone_splice_width(struct parser *parser, enum side side)
{
    struct splice *splice = parser->members[side].count == 1 ? parser->members[side].items[0].splice : NULL;
    return splice ? ends_of(parser, splice, side).count : 0;
}

static void join_fan(struct parser *parser, enum side side, bool is_weak)
{
    struct fan **fan = &parser->members[side].items[0].splice->fans[side][is_weak];
    if (!*fan) {
        *fan = dag_allocate(parser->dag, sizeof **fan);
        (*fan)->side = opposite(side);
    }
    VEC_FOREACH (member, &parser->members[opposite(side)]) {
        VEC_PUSH(&(*fan)->members, *member);
        VEC_PUSH(&(*fan)->places, parser->place);
    }
}

void add_fans(struct parser *parser, struct splice *splice)
{
    for (enum side side = 0; side < 2; side++) {
        for (int is_weak = 0; is_weak < 2; is_weak++) {
            const struct fan *fan = splice->fans[side][is_weak];
            if (!fan || parser->has_stopped)
                continue;
            forget_members(parser);
            VEC_PUSH(&parser->members[side], (struct member){.splice = splice});
            VEC_FOREACH (member, &fan->members)
                VEC_PUSH(&parser->members[fan->side], *member);
            parser->place = fan->places.items[0];
            parser->keyword = KEYWORD_PARENT;
            if (!commit(parser, is_weak, fan))
                parser_report(parser);
        }
    }
}

bool add_dependency(struct parser *parser)
{
    struct line *line = &parser->line;
    bool is_weak = parser->keyword == KEYWORD_WEAK;
    if (is_weak && !line_accept(line, "PARENT") && !line_fail(line, "PARENT must follow WEAK"))
        return with_syntax(parser);
    forget_members(parser);
    enum side side = SIDE_PARENTS;
    size_t named[2] = {0};
    for (const char *name = NULL; !parser->has_stopped && (name = line_next(line));) {
        if (word_is(name, "CHILD")) {
            side = SIDE_CHILDREN;
            continue;
        }
        named[side]++;
        if (add_member(parser, name, side))
            continue;
        if (*name == '#')
            return false;
        parser_report(parser);
    }
    const char *missing = side == SIDE_PARENTS    ? "CHILD"
                          : !named[SIDE_PARENTS]  ? "a parent"
                          : !named[SIDE_CHILDREN] ? "a child"
                                                  : NULL;
    if (!line_end(line) || (missing && !line_fail(line, "%s is missing", missing)))
        return with_syntax(parser);
    if (!parser->members[SIDE_PARENTS].count || !parser->members[SIDE_CHILDREN].count)
        return true;

    size_t parents = lone_splice_width(parser, SIDE_PARENTS),
           children = lone_splice_width(parser, SIDE_CHILDREN);
    if (MAX(parents, children) <= 1)
        return commit(parser, is_weak, NULL);
    join_fan(parser, parents >= children ? SIDE_PARENTS : SIDE_CHILDREN, is_weak);
    return true;
}

bool add_pin(struct parser *parser)
{
    struct line *line = &parser->line;
    struct dag_node *node = NULL;
    const char *name = NULL;
    int32_t number = 0;
    if (!line_word(line, "the node's name", &name) ||
        !line_number(line, "the pin's number", 1, INT32_MAX, &number) || !line_end(line))
        return with_syntax(parser);
    if (!need_node(parser, name, &node) || !need_ordinary(parser, node))
        return false;
    struct splice *splice = parser->scope->splice;
    if (splice)
        VEC_PUSH(&splice->pins[parser->keyword == KEYWORD_PIN_OUT ? SIDE_PARENTS : SIDE_CHILDREN],
                 (struct pin){number, dag_index(parser->dag, node)});
    return true;
}

static int compare_pins(const void *a, const void *b)
{
    const struct pin *first = a, *second = b;
    return first->number != second->number ? first->number - second->number
                                           : (int)first->node - (int)second->node;
}

/* Puts the pins in order, without repeats, and returns the highest number; 0 after an error. */
static int32_t order_pins(struct parser *parser, struct splice *splice, enum side side)
{
    struct pins *pins = &splice->pins[side];
    if (pins->count)
        qsort(pins->items, pins->count, sizeof *pins->items, compare_pins);
    size_t kept = 0;
    int32_t unbroken = 0;
    VEC_FOREACH (pin, pins) {
        unbroken += pin->number == unbroken + 1;
        if (!kept || compare_pins(pin, &pins->items[kept - 1]))
            pins->items[kept++] = *pin;
    }
    pins->count = kept;
    if (kept && pins->items[kept - 1].number == unbroken)
        return unbroken;
    (void)line_fail(&parser->line, "the splice '%s' has no %s %d: number its pins from 1, without gaps",
                    splice->name, side == SIDE_PARENTS ? "PIN_OUT" : "PIN_IN", unbroken + 1);
    return 0;
}

static bool check_fully_pinned(struct parser *parser, struct splice *splice)
{
    parser->stamp++;
    VEC_FOREACH (pin, &splice->pins[SIDE_CHILDREN])
        parser->notes.items[pin->node].stamp = parser->stamp;
    struct dag_indexes first = ends_of(parser, splice, SIDE_CHILDREN);
    VEC_FOREACH (node, &first) {
        const struct node_notes *notes = &parser->notes.items[*node];
        if (notes->stamp != parser->stamp && !notes->linked_depth[SIDE_CHILDREN] &&
            !splice->fans[SIDE_CHILDREN][false] && !splice->fans[SIDE_CHILDREN][true])
            return line_fail(&parser->line, "node '%s' would have no parent: give it a PIN_IN",
                             parser->dag->nodes.items[*node].name);
    }
    splice->is_fully_pinned = true;
    return true;
}

static bool join_pins(struct parser *parser, struct splice *const splices[2], int32_t count)
{
    size_t next[2] = {0};
    for (int32_t number = 1; number <= count; number++) {
        forget_members(parser);
        for (enum side side = 0; side < 2; side++) {
            const struct pins *pins = &splices[side]->pins[side];
            for (; next[side] < pins->count && pins->items[next[side]].number == number; next[side]++)
                VEC_PUSH(&parser->members[side], (struct member){.node = pins->items[next[side]].node});
        }
        if (!commit(parser, false, NULL))
            return false;
    }
    return true;
}

bool connect_splices(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *names[2] = {0};
    if (!line_word(line, "the first splice", &names[SIDE_PARENTS]) ||
        !line_word(line, "the second splice", &names[SIDE_CHILDREN]) || !line_end(line))
        return with_syntax(parser);
    struct splice *splices[2] = {0};
    int32_t counts[2] = {0};
    for (enum side side = 0; side < 2; side++) {
        splices[side] = find_splice(parser, names[side]);
        if (!splices[side])
            return line_fail(line, "unknown splice '%.200s': define it with SPLICE, or correct the name",
                             names[side]);
        if (splices[side]->is_faulty)
            return true;
        counts[side] = order_pins(parser, splices[side], side);
        if (!counts[side])
            return false;
    }
    if (counts[SIDE_PARENTS] != counts[SIDE_CHILDREN])
        return line_fail(line, "'%s' has %d pins out but '%s' has %d in: the numbers must match",
                         names[SIDE_PARENTS], counts[SIDE_PARENTS], names[SIDE_CHILDREN],
                         counts[SIDE_CHILDREN]);
    return (splices[SIDE_CHILDREN]->is_fully_pinned || check_fully_pinned(parser, splices[SIDE_CHILDREN])) &&
           join_pins(parser, splices, counts[SIDE_PARENTS]);
}

void release_splice(struct splice *splice)
{
    for (enum side side = 0; side < 2; side++) {
        VEC_RELEASE(&splice->pins[side]);
        for (int is_weak = 0; is_weak < 2; is_weak++) {
            struct fan *fan = splice->fans[side][is_weak];
            if (fan) {
                VEC_RELEASE(&fan->members);
                VEC_RELEASE(&fan->places);
            }
        }
    }
}

static struct dag_place place_of_edge(const struct parser *parser, struct dag_step step, uint32_t child)
{
    const struct dependency_origin *origin = &parser->origins.items[step.dependency];
    const struct fan *fan = origin->fan;
    for (size_t i = 0; fan && i < fan->members.count; i++) {
        const struct member *member = &fan->members.items[i];
        uint32_t node = fan->side == SIDE_PARENTS ? step.node : child;
        if (member->splice ? node >= member->splice->first_node && node < member->splice->end_node
                           : node == member->node)
            return fan->places.items[i];
    }
    return origin->place;
}

void report_cycle(struct parser *parser)
{
    struct dag_cycle cycle = {0};
    if (!dag_find_cycle(parser->dag, &cycle))
        return;
    /* The edge that was written last closes the cycle, and is shown last. */
    size_t closing = 0;
    for (size_t i = 1; i < cycle.count; i++)
        if (cycle.items[i].dependency > cycle.items[closing].dependency)
            closing = i;
    AUTO_BUFFER struct buffer path = {0};
    for (size_t i = 0; i <= cycle.count; i++) {
        const char *name = parser->dag->nodes.items[cycle.items[(closing + 1 + i) % cycle.count].node].name;
        if (i < CYCLE_NODES_SHOWN || cycle.count - i < CYCLE_NODES_SHOWN)
            buffer_printf(&path, "%s%.100s", i ? " -> " : "", name);
        else if (i == CYCLE_NODES_SHOWN)
            buffer_printf(&path, " -> (%zu more)", cycle.count + 1 - 2 * CYCLE_NODES_SHOWN);
    }
    parser->place =
        place_of_edge(parser, cycle.items[closing], cycle.items[(closing + 1) % cycle.count].node);
    parser->keyword = KEYWORD_PARENT;
    (void)line_fail(&parser->line, "this dependency closes a cycle, %s: remove one of its edges",
                    buffer_text(&path));
    parser_report(parser);
    parser->findings->problems.items[parser->findings->problems.count - 1].is_cycle = true;
    VEC_RELEASE(&cycle);
}
