/* Trees as text, spaced as HTCondor spaces them. Parentheses are those that the author wrote. */
#include "classad/unparse.h"

#include <math.h>

#include "classad/lexer.h"
#include "classad/times.h"

enum {
    LIST_INDENT = 3,
    AD_INDENT = 4,
    /* A computed list can hold one large ad many times over. No string may be this long anyway. */
    MOST_LIST_BYTES = 4 * MOST_STRING_BYTES,
};

struct printer {
    struct buffer *out;
    enum style style;
    int indent;
    size_t start;
};

static void print_node(struct printer *printer, const struct node *node);

static bool needs_escape(unsigned char c, char quote, enum style style)
{
    if (c == (unsigned char)quote)
        return true;
    if (style == STYLE_OLD)
        return c == '\n' || c == '\r';
    return c == '\\' || c < ' ' || (c > '~' && style != STYLE_EXACT);
}

void unparse_escaped(const char *text, char quote, enum style style, struct buffer *out)
{
    for (;; text++) {
        const char *plain = text;
        while (*text && !needs_escape((unsigned char)*text, quote, style))
            text++;
        buffer_add(out, plain, (size_t)(text - plain));
        if (!*text)
            return;
        if (*text == quote || *text == '\\')
            buffer_printf(out, "\\%c", *text);
        else if (*text >= '\a' && *text <= '\r')
            buffer_printf(out, "\\%c", "abtnvfr"[*text - '\a']);
        else
            buffer_printf(out, "\\%03o", (unsigned char)*text);
    }
}

static void print_quoted(const char *text, char quote, enum style style, struct buffer *out)
{
    buffer_add_char(out, quote);
    unparse_escaped(text, quote, style, out);
    buffer_add_char(out, quote);
}

void unparse_name(const char *name, enum style style, struct buffer *out)
{
    if (is_plain_name(name))
        buffer_add_text(out, name);
    else
        print_quoted(name, '\'', style, out);
}

static void print_real(double real, enum style style, struct buffer *out)
{
    size_t start = out->size;
    if (isnan(real)) {
        buffer_add_text(out, "real(\"NaN\")");
    } else if (isinf(real)) {
        buffer_printf(out, style == STYLE_EXACT ? "%s1E999" : "real(\"%sINF\")", real < 0 ? "-" : "");
    } else if (real == 0 || style == STYLE_OLD || style == STYLE_EXACT) {
        buffer_printf(out, "%.*G", style == STYLE_EXACT ? 17 : 16, real);
        if (!strpbrk(out->data + start, ".E"))
            buffer_add_text(out, ".0");
    } else {
        buffer_printf(out, "%.15E", real);
    }
}

static void add(const struct printer *printer, const char *text)
{
    buffer_add_text(printer->out, text);
}

/* Between the parts of a list or an ad: "flat", or else a new line moved by "shift" columns. */
static void separate(struct printer *printer, const char *flat, int shift)
{
    printer->indent += shift;
    if (printer->style == STYLE_INDENTED)
        buffer_printf(printer->out, "\n%*s", printer->indent, "");
    else
        add(printer, flat);
}

static void open_brackets(struct printer *printer, const char *bracket, int indent)
{
    separate(printer, "", indent);
    add(printer, bracket);
    add(printer, printer->style == STYLE_INDENTED ? "" : " ");
    printer->indent += indent;
}

static void close_brackets(struct printer *printer, const char *bracket, int indent)
{
    separate(printer, " ", -indent);
    add(printer, bracket);
    printer->indent -= indent;
}

static void print_list(struct printer *printer, const struct node *items, size_t count, bool is_computed)
{
    open_brackets(printer, "{", LIST_INDENT);
    for (size_t i = 0; i < count; i++) {
        add(printer, i ? "," : "");
        separate(printer, "", 0);
        if (is_computed && printer->out->size - printer->start > MOST_LIST_BYTES) {
            add(printer, "error");
            break;
        }
        print_node(printer, &items[i]);
    }
    close_brackets(printer, "}", LIST_INDENT);
}

static void print_members(struct printer *printer, const struct members *members)
{
    open_brackets(printer, "[", AD_INDENT);
    VEC_FOREACH (member, members) {
        add(printer, member == members->items ? "" : "; ");
        separate(printer, "", 0);
        unparse_name(member->name.data, printer->style, printer->out);
        add(printer, " = ");
        print_node(printer, &member->node);
    }
    close_brackets(printer, "]", AD_INDENT);
}

static void print_ad(struct printer *printer, const struct classad *ad)
{
    AUTO_MEMBERS struct members members = members_of(ad, NULL, ORDER_BY_LENGTH);
    print_members(printer, &members);
}

static void print_value(struct printer *printer, struct value value)
{
    switch (value.type) {
    case VALUE_UNDEFINED:
        add(printer, "undefined");
        break;
    case VALUE_ERROR:
        add(printer, "error");
        break;
    case VALUE_BOOL:
        add(printer, value.boolean ? "true" : "false");
        break;
    case VALUE_INT:
        buffer_add_int(printer->out, value.integer);
        break;
    case VALUE_REAL:
        print_real(value.real, printer->style, printer->out);
        break;
    case VALUE_STRING:
        print_quoted(value.string, '"', printer->style, printer->out);
        break;
    case VALUE_LIST:
        print_list(printer, value.list->items, value.list->count, true);
        break;
    case VALUE_AD:
        print_ad(printer, value.scope->ad);
        break;
    case VALUE_ABSTIME:
    case VALUE_RELTIME:
        add(printer, value.type == VALUE_ABSTIME ? "absTime(\"" : "relTime(\"");
        time_print(value, printer->out);
        add(printer, "\")");
        break;
    }
}

static void print_step(struct printer *printer, const struct node *step)
{
    const char *text = op_syntax[step->op].text;
    if ((step->op == OP_IS || step->op == OP_ISNT) && printer->style != STYLE_OLD)
        text = step->op == OP_IS ? "is" : "isnt";
    bool is_tight = step->op == OP_NONE || step->op == OP_SELECT || step->op == OP_SUBSCRIPT;
    /* Without a blank, the point of "1 .a" would join the number. */
    add(printer, !is_tight || (step->op == OP_SELECT && printer->style == STYLE_EXACT) ? " " : "");
    add(printer, text);
    add(printer, is_tight ? "" : " ");
    print_node(printer, step);
    add(printer, step->op == OP_SUBSCRIPT ? "]" : "");
}

static void print_unary(struct printer *printer, const struct node *operand)
{
    /* "-3" would come back as a constant. */
    buffer_printf(printer->out, printer->style == STYLE_EXACT ? "%s " : " %s", op_syntax[operand->op].text);
    print_node(printer, operand);
}

static void print_call(struct printer *printer, const struct node *call)
{
    struct value time;
    if (printer->style != STYLE_EXACT && node_as_time(call, &time)) {
        print_value(printer, time);
        return;
    }
    unparse_name(attr_name(call->children[0].attr), printer->style, printer->out);
    add(printer, "(");
    for (uint32_t i = 1; i < call->count; i++) {
        add(printer, i > 1 ? "," : "");
        print_node(printer, &call->children[i]);
    }
    add(printer, ")");
}

static void print_bare(struct printer *printer, const struct node *node)
{
    switch (node->kind) {
    case NODE_MY:
    case NODE_TARGET:
    case NODE_ROOT:
        add(printer, attr_name(node->prefix));
        add(printer, ".");
        __attribute__((fallthrough));
    case NODE_NAME:
        unparse_name(attr_name(node->attr), printer->style, printer->out);
        break;
    case NODE_UNARY:
        print_unary(printer, node->children);
        break;
    case NODE_CHAIN:
        for (uint32_t i = 0; i < node->count; i++)
            print_step(printer, &node->children[i]);
        break;
    case NODE_CHOICE:
        for (uint32_t i = 0; i < node->count; i++) {
            add(printer, i == 0 ? "" : i % 2 ? " ? " : " : ");
            print_node(printer, &node->children[i]);
        }
        break;
    case NODE_CALL:
        print_call(printer, node);
        break;
    case NODE_LIST:
        print_list(printer, node->children, node->count, false);
        break;
    case NODE_AD:
        print_ad(printer, node->ad);
        break;
    default:
        print_value(printer, node_value(node));
    }
}

static void print_node(struct printer *printer, const struct node *node)
{
    for (int i = 0; i < node->parentheses; i++)
        add(printer, "(");
    print_bare(printer, node);
    for (int i = 0; i < node->parentheses; i++)
        add(printer, ")");
}

void unparse(const struct node *node, enum style style, struct buffer *out)
{
    print_node(&(struct printer){.out = out, .style = style, .start = out->size}, node);
}

void unparse_value(struct value value, enum style style, struct buffer *out)
{
    print_value(&(struct printer){.out = out, .style = style, .start = out->size}, value);
}

void unparse_members(const struct members *members, enum style style, struct buffer *out)
{
    print_members(&(struct printer){.out = out, .style = style, .start = out->size}, members);
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct member *)a)->name.data, ((const struct member *)b)->name.data);
}

static int by_length(const void *a, const void *b)
{
    int longer = (int)((const struct member *)a)->name.size - (int)((const struct member *)b)->name.size;
    return longer ? longer : by_name(a, b);
}

struct members members_of(const struct classad *ad, const struct attr_set *only, enum member_order order)
{
    struct members members = {0};
    attr_id attr = 0;
    const struct definition *definition = NULL;
    for (size_t at = 0; (definition = classad_next_selected(ad, only, &at, &attr));)
        VEC_PUSH(&members, (struct member){attr_bytes(attr), definition_node(definition)});
    if (members.count > 1)
        qsort(members.items, members.count, sizeof *members.items,
              order == ORDER_BY_NAME ? by_name : by_length);
    return members;
}

void members_release(struct members *members)
{
    VEC_RELEASE(members);
}
