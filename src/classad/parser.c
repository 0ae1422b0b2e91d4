/* Builds expressions from tokens, by recursive descent.
 *
 * Each parse_ function leaves one node on the stack. A parent moves its children from there to the pool, side
 * by side. Until the expression is sealed, nodes hold offsets rather than pointers.
 */
#include "base/text.h"
#include "classad/function.h"
#include "classad/lexer.h"
#include "classad/thread_cache.h"

enum {
    LONGEST_EXCERPT = 24,
    LARGEST_KEPT = 64 << 10,
};

struct parser {
    struct lexer lexer;
    VEC(struct node) stack, pool;
    struct buffer strings;
    size_t node_total, string_total;
    int depth;
    const char *fault;
    struct error *err;
    struct parser **home; /* where it waits between uses */
};

static bool parse_expression(struct parser *parser);

static bool fail_at(struct parser *parser, const char *place, const char *problem)
{
    parser->fault = place;
    return error_set(parser->err, ERROR_INVALID, "%s", problem);
}

static bool fail_expecting(struct parser *parser, const char *wanted)
{
    const struct token *token = &parser->lexer.token;
    parser->fault = token->start;
    if (token->kind == TOKEN_BAD)
        return fail_at(parser, token->start, token->problem);
    if (token->kind == TOKEN_MARK && *token->start == '=')
        return error_set(parser->err, ERROR_INVALID, "expected %s (to compare, write ==)", wanted);
    return error_set(parser->err, ERROR_INVALID, "expected %s", wanted);
}

static bool is_mark(const struct parser *parser, char mark)
{
    return parser->lexer.token.kind == TOKEN_MARK && *parser->lexer.token.start == mark;
}

static inline bool take_mark(struct parser *parser, char mark)
{
    if (!is_mark(parser, mark))
        return false;
    lexer_advance(&parser->lexer);
    return true;
}

static bool expect_mark(struct parser *parser, char mark)
{
    return take_mark(parser, mark) || fail_expecting(parser, (const char[]){'\'', mark, '\'', '\0'});
}

static inline bool take_operator(struct parser *parser, enum op op)
{
    if (parser->lexer.token.op != op)
        return false;
    lexer_advance(&parser->lexer);
    return true;
}

static bool descend(struct parser *parser)
{
    return ++parser->depth <= DEEPEST_NESTING ||
           error_set(parser->err, ERROR_LIMIT, TOO_DEEP_MESSAGE, DEEPEST_NESTING);
}

static struct node *top(const struct parser *parser)
{
    return &parser->stack.items[parser->stack.count - 1];
}

static inline bool push(struct parser *parser, struct node node)
{
    VEC_PUSH(&parser->stack, node);
    if (++parser->node_total <= MOST_NODES && parser->string_total <= MOST_STRING_BYTES)
        return true;
    return error_set(parser->err, ERROR_LIMIT,
                     "the expression is too large: the limits are %d terms and %d MiB of strings", MOST_NODES,
                     MOST_STRING_BYTES >> 20);
}

/* Replaces the nodes from "first" up by their parent. */
static bool reduce(struct parser *parser, size_t first, enum node_kind kind)
{
    struct node parent = {.kind = (uint8_t)kind,
                          .count = (uint32_t)(parser->stack.count - first),
                          .bits = (int64_t)parser->pool.count};
    for (size_t i = first; i < parser->stack.count; i++)
        VEC_PUSH(&parser->pool, parser->stack.items[i]);
    parser->stack.count = first;
    return push(parser, parent);
}

static inline bool reduce_if_several(struct parser *parser, size_t first, enum node_kind kind)
{
    return parser->stack.count == first + 1 || reduce(parser, first, kind);
}

/* Makes an expression of the top node, and of the pool and the strings past the given sizes. */
static struct expr *seal(struct parser *parser, size_t pool_start, size_t strings_start)
{
    size_t count = 1 + parser->pool.count - pool_start, strings_size = parser->strings.size - strings_start;
    struct expr *expr = xmalloc(sizeof *expr + count * sizeof(struct node) + strings_size);
    atomic_init(&expr->references, 1);
    atomic_init(&expr->exact_text, NULL);
    expr->count = (uint32_t)count;
    char *strings = (char *)(expr->nodes + count);
    memcpy(strings, buffer_text(&parser->strings) + strings_start, strings_size);
    for (size_t i = 0; i < count; i++) {
        struct node node = i ? parser->pool.items[pool_start + i - 1] : *top(parser);
        if (node.kind == VALUE_STRING)
            node.string = strings + ((size_t)node.bits - strings_start);
        else if (node_has_children(&node))
            node.children = expr->nodes + 1 + ((size_t)node.bits - pool_start);
        expr->nodes[i] = node;
    }
    parser->stack.count--;
    parser->pool.count = pool_start;
    buffer_truncate(&parser->strings, strings_start);
    return expr;
}

/* The same for an ad, which holds a constant without an expression. */
static struct definition seal_definition(struct parser *parser, attr_id name, size_t pool_start,
                                         size_t strings_start)
{
    const struct node *node = top(parser);
    if (!node_is_constant(node) || node->parentheses)
        return (struct definition){
            .attr = name, .type = DEFINED_EXPR, .expr = seal(parser, pool_start, strings_start)};
    parser->stack.count--;
    if (node->kind != VALUE_STRING)
        return definition_of_value(name, node_value(node));
    struct definition definition =
        definition_of_string(name, (struct bytes){buffer_text(&parser->strings) + strings_start,
                                                  parser->strings.size - strings_start - 1});
    buffer_truncate(&parser->strings, strings_start);
    return definition;
}

static enum keyword keyword_of(attr_id name)
{
    uint32_t key = attr_key(name);
    if (key == attr_key(ATTR("MY")) || key == attr_key(ATTR("self")))
        return KEYWORD_SELF;
    if (key == attr_key(ATTR("TARGET")) || key == attr_key(ATTR("other")))
        return KEYWORD_TARGET;
    if (key == attr_key(ATTR("toplevel")) || key == attr_key(ATTR("root")))
        return KEYWORD_ROOT;
    if (key == attr_key(ATTR("parent")))
        return KEYWORD_PARENT;
    return key == attr_key(ATTR("CurrentTime")) ? KEYWORD_CURRENT_TIME : KEYWORD_NONE;
}

static bool expect_name(struct parser *parser, attr_id *name)
{
    if (parser->lexer.token.kind != TOKEN_NAME)
        return fail_expecting(parser, "an attribute's name");
    *name = parser->lexer.token.name;
    lexer_advance(&parser->lexer);
    return true;
}

static bool push_reference(struct parser *parser, enum node_kind kind, attr_id prefix, attr_id name)
{
    return push(
        parser,
        (struct node){.kind = (uint8_t)kind, .attr = name, .prefix = prefix, .keyword = keyword_of(name)});
}

static bool parse_reference(struct parser *parser, enum node_kind kind, attr_id prefix)
{
    attr_id name = 0;
    return expect_name(parser, &name) && push_reference(parser, kind, prefix, name);
}

static bool parse_constant(struct parser *parser)
{
    struct node node = node_of_value(parser->lexer.token.constant);
    if (node.kind == VALUE_STRING) {
        size_t size = parser->lexer.string.size + 1;
        node.bits = (int64_t)parser->strings.size;
        parser->string_total += size;
        if (parser->string_total <= MOST_STRING_BYTES)
            buffer_add(&parser->strings, parser->lexer.token.constant.string, size);
    }
    lexer_advance(&parser->lexer);
    return push(parser, node);
}

static bool parse_items(struct parser *parser, char close)
{
    if (take_mark(parser, close))
        return true;
    do {
        if (!parse_expression(parser))
            return false;
    } while (take_mark(parser, ',') || (close == ')' && take_mark(parser, ';')));
    return take_mark(parser, close) || fail_expecting(parser, close == ')' ? "',' or ')'" : "',' or '}'");
}

static bool parse_call(struct parser *parser, attr_id name)
{
    size_t first = parser->stack.count;
    const char *arguments = parser->lexer.token.start;
    const struct function *function = function_find(name);
    if (!push(parser, (struct node){.kind = NODE_NAME, .attr = name, .function = function}) ||
        !parse_items(parser, ')'))
        return false;
    struct value time;
    if (parser->stack.count == first + 2 && top(parser)->kind == VALUE_STRING &&
        call_as_time(function, buffer_text(&parser->strings) + top(parser)->bits, &time) ==
            NODE_TIME_MALFORMED)
        return fail_at(parser, arguments,
                       "expected a time such as \"2031-01-25T09:00:00Z\" or \"1+02:30:00\"");
    return reduce(parser, first, NODE_CALL);
}

static bool parse_named(struct parser *parser)
{
    attr_id name = parser->lexer.token.name;
    lexer_advance(&parser->lexer);
    if (take_mark(parser, '('))
        return parse_call(parser, name);
    bool is_my = attr_key(name) == attr_key(ATTR("MY"));
    if ((is_my || attr_key(name) == attr_key(ATTR("TARGET"))) && take_operator(parser, OP_SELECT))
        return parse_reference(parser, is_my ? NODE_MY : NODE_TARGET, name);
    return push_reference(parser, NODE_NAME, 0, name);
}

/* Stops at the closing bracket, without reading past it. */
static bool parse_definitions(struct parser *parser, struct classad *ad)
{
    while (!is_mark(parser, ']')) {
        if (take_mark(parser, ';'))
            continue;
        size_t pool_start = parser->pool.count, strings_start = parser->strings.size;
        attr_id name = 0;
        if (!expect_name(parser, &name) || !expect_mark(parser, '=') || !parse_expression(parser))
            return false;
        classad_define(ad, seal_definition(parser, name, pool_start, strings_start));
        if (!is_mark(parser, ';') && !is_mark(parser, ']'))
            return fail_expecting(parser, "';' or ']'");
    }
    return true;
}

static bool parse_primary(struct parser *parser)
{
    size_t first = parser->stack.count;
    if (parser->lexer.token.kind == TOKEN_CONSTANT)
        return parse_constant(parser);
    if (parser->lexer.token.kind == TOKEN_NAME)
        return parse_named(parser);
    if (take_operator(parser, OP_SELECT))
        return parse_reference(parser, NODE_ROOT, 0);
    if (take_mark(parser, '{'))
        return parse_items(parser, '}') && reduce(parser, first, NODE_LIST);
    if (take_operator(parser, OP_SUBSCRIPT)) {
        struct classad *ad = classad_new(NULL);
        return push(parser, (struct node){.kind = NODE_AD, .ad = ad}) && parse_definitions(parser, ad) &&
               take_mark(parser, ']');
    }
    if (!take_mark(parser, '('))
        return fail_expecting(parser, "a value");
    if (!parse_expression(parser) || !expect_mark(parser, ')'))
        return false;
    top(parser)->parentheses++;
    return true;
}

/* HTCondor binds ?: as tightly as a subscript, so "a ?: b + 1" adds 1 to either. */
static bool parse_postfix(struct parser *parser, bool with_elvis)
{
    size_t first = parser->stack.count;
    bool ok = parse_primary(parser);
    while (ok) {
        enum op op = parser->lexer.token.op;
        if (op != OP_SELECT && op != OP_SUBSCRIPT && (op != OP_ELVIS || !with_elvis))
            return reduce_if_several(parser, first, NODE_CHAIN);
        lexer_advance(&parser->lexer);
        if (op == OP_SELECT)
            ok = parse_reference(parser, NODE_NAME, 0);
        else if (op == OP_SUBSCRIPT)
            ok = parse_expression(parser) && expect_mark(parser, ']');
        else
            ok = parse_postfix(parser, false);
        if (ok)
            top(parser)->op = (uint8_t)op;
    }
    return false;
}

static bool parse_unary(struct parser *parser)
{
    enum op op = parser->lexer.token.op;
    if (op != OP_NOT && op != OP_MINUS && op != OP_PLUS && op != OP_BIT_NOT)
        return parse_postfix(parser, true);
    lexer_advance(&parser->lexer);
    if (!descend(parser) || !parse_unary(parser))
        return false;
    parser->depth--;
    top(parser)->op = (uint8_t)op;
    return reduce(parser, parser->stack.count - 1, NODE_UNARY);
}

/* Tighter operators go into the right operand, so what is left applies from left to right: one chain. */
static bool parse_binary(struct parser *parser, int looser)
{
    size_t first = parser->stack.count;
    if (!parse_unary(parser))
        return false;
    while (op_syntax[parser->lexer.token.op].precedence > looser) {
        enum op op = parser->lexer.token.op;
        lexer_advance(&parser->lexer);
        if (!parse_binary(parser, op_syntax[op].precedence))
            return false;
        top(parser)->op = (uint8_t)op;
    }
    return reduce_if_several(parser, first, NODE_CHAIN);
}

static bool parse_expression(struct parser *parser)
{
    size_t first = parser->stack.count;
    if (!descend(parser) || !parse_binary(parser, 0))
        return false;
    while (take_mark(parser, '?'))
        if (!parse_expression(parser) || !expect_mark(parser, ':') || !parse_binary(parser, 0))
            return false;
    parser->depth--;
    return reduce_if_several(parser, first, NODE_CHOICE);
}

void parser_free(struct parser *parser)
{
    if (!parser)
        return;
    VEC_RELEASE(&parser->stack);
    VEC_RELEASE(&parser->pool);
    buffer_release(&parser->strings);
    buffer_release(&parser->lexer.string);
    free(parser);
}

static struct parser *parser_start(const char *text, enum classad_syntax syntax, struct error *err)
{
    struct parser **home = &thread_cache()->parser, *parser = *home ? TAKE(*home) : NEW(struct parser);
    parser->home = home;
    parser->node_total = parser->string_total = 0;
    parser->depth = 0;
    parser->fault = NULL;
    parser->err = err;
    parser->lexer.next = text;
    parser->lexer.syntax = syntax;
    parser->lexer.token.kind = TOKEN_END;
    lexer_advance(&parser->lexer);
    return parser;
}

static void parser_finish(struct parser *parser)
{
    VEC_FOREACH (node, &parser->stack)
        VEC_PUSH(&parser->pool, *node);
    VEC_FOREACH (node, &parser->pool)
        if (node->kind == NODE_AD)
            classad_unref(node->ad);
    parser->stack.count = parser->pool.count = parser->strings.size = 0;
    if (parser->node_total * sizeof(struct node) + parser->strings.capacity + parser->lexer.string.capacity >
        LARGEST_KEPT)
        parser_free(parser);
    else
        *parser->home = parser;
}
DEFINE_CLEANUP(struct parser *, parser_finish)
#define AUTO_PARSER CLEANUP(parser_finish)

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Adds the place to the error: the column if "text" is given, and the first characters found there. */
static void point_at_fault(const char *text, const char *fault, struct error *err)
{
    if (!fault)
        return;
    AUTO_BUFFER struct buffer message = {0};
    buffer_add_text(&message, err->text);
    size_t line = 1, column = 1, length = 0;
    for (const char *c = text; c && c < fault; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + !continues_character(*c);
    }
    if (line > 1)
        buffer_printf(&message, " at line %zu, column %zu", line, column);
    else if (text)
        buffer_printf(&message, " at column %zu", column);
    while (length < LONGEST_EXCERPT && (unsigned char)fault[length] >= ' ')
        length++;
    while (length && continues_character(fault[length]))
        length--;
    if (length)
        buffer_printf(&message, ", near '%.*s'", (int)length, fault);
    else if (!*fault)
        buffer_add_text(&message, ", where the text ends");
    error_set(err, ERROR_INVALID, "%s", buffer_text(&message));
}

static bool parse_whole(struct parser *parser, const char *text)
{
    if (parse_expression(parser) &&
        (parser->lexer.token.kind == TOKEN_END || fail_expecting(parser, "an operator")))
        return true;
    point_at_fault(text, parser->fault, parser->err);
    return false;
}

struct expr *expr_parse_locating(const char *text, enum classad_syntax syntax, const char **fault,
                                 struct error *err)
{
    AUTO_PARSER struct parser *parser = parser_start(text, syntax, err);
    if (parse_whole(parser, text))
        return seal(parser, 0, 0);
    *fault = parser->fault;
    return NULL;
}

bool classad_set_parsed(struct classad *ad, attr_id attr, const char *text, struct error *err)
{
    if (!attr)
        return error_set(err, ERROR_LIMIT, BAD_NAME_MESSAGE);
    AUTO_PARSER struct parser *parser = parser_start(text, CLASSAD_OLD, err);
    if (!parse_whole(parser, text))
        return false;
    classad_define(ad, seal_definition(parser, attr, 0, 0));
    return true;
}

struct expr *expr_parse(const char *text, enum classad_syntax syntax, struct error *err)
{
    return expr_parse_locating(text, syntax, &(const char *){NULL}, err);
}

struct classad *classad_parse_next(const char **cursor, struct error *err)
{
    AUTO_PARSER struct parser *parser = parser_start(*cursor, CLASSAD_NEW, err);
    AUTO_AD struct classad *ad = classad_new(NULL);
    if ((take_operator(parser, OP_SUBSCRIPT) || fail_expecting(parser, "'[' to start an ad")) &&
        parse_definitions(parser, ad)) {
        *cursor = parser->lexer.next;
        return TAKE(ad);
    }
    *cursor = parser->fault ? parser->fault : parser->lexer.token.start;
    point_at_fault(NULL, parser->fault, err);
    return NULL;
}
