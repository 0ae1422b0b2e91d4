/* Trees as text, spaced as HTCondor spaces them. Parentheses are those that the author wrote. */
#include "classad/unparse.h"

#include <limits.h>
#include <math.h>

#include "classad/decimal.h"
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

/* Up to the first character that needs an escape, or the end. */
static const char *skip_plain(const char *text, char quote, enum style style)
{
    if (style == STYLE_OLD)
        return text + strcspn(text, (const char[]){'\n', '\r', quote, '\0'});
    const unsigned char highest = style == STYLE_EXACT ? UCHAR_MAX : '~';
    while ((unsigned char)(*text - ' ') <= highest - ' ' && *text != quote && *text != '\\')
        text++;
    return text;
}

void unparse_escaped(const char *text, char quote, enum style style, struct buffer *out)
{
    for (;; text++) {
        const char *plain = text;
        text = skip_plain(text, quote, style);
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

void unparse_member_name(const struct member *member, enum style style, struct buffer *out)
{
    if (member->has_plain_name)
        buffer_add(out, member->name.data, member->name.size);
    else
        print_quoted(member->name.data, '\'', style, out);
}

static void print_real(double real, enum style style, struct buffer *out)
{
    size_t start = out->size;
    if (isnan(real)) {
        buffer_add_text(out, "real(\"NaN\")");
    } else if (isinf(real)) {
        buffer_printf(out, style == STYLE_EXACT ? "%s1E999" : "real(\"%sINF\")", real < 0 ? "-" : "");
    } else if (real == 0 || style == STYLE_OLD || style == STYLE_EXACT) {
        decimal_print_general(real, style == STYLE_EXACT ? 17 : 16, out);
        if (!strpbrk(out->data + start, ".E"))
            buffer_add_text(out, ".0");
    } else {
        decimal_print_scientific(real, out);
    }
}

/* Inlined, so that the length of a literal is known. */
__attribute__((always_inline)) static inline void add(const struct printer *printer, const char *text)
{
    buffer_add_text(printer->out, text);
}

static void print_name(const struct printer *printer, attr_id attr)
{
    struct member named = {.name = attr_bytes(attr), .has_plain_name = is_plain_attr(attr)};
    unparse_member_name(&named, printer->style, printer->out);
}

/* Between the parts of a list or an ad: "flat", or else a new line moved by "shift" columns. */
static inline void separate(struct printer *printer, const char *flat, int shift)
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
    if (printer->style != STYLE_INDENTED)
        add(printer, " ");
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
        if (i)
            add(printer, ",");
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
        if (member != members->items)
            add(printer, "; ");
        separate(printer, "", 0);
        unparse_member_name(member, printer->style, printer->out);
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
    bool is_tight = step->op == OP_SELECT || step->op == OP_SUBSCRIPT;
    /* Without a blank, the point of "1 .a" would join the number. */
    if (!is_tight || (step->op == OP_SELECT && printer->style == STYLE_EXACT))
        add(printer, " ");
    while (*text)
        buffer_add_char(printer->out, *text++);
    if (!is_tight)
        add(printer, " ");
    print_node(printer, step);
    if (step->op == OP_SUBSCRIPT)
        add(printer, "]");
}

static void print_unary(struct printer *printer, const struct node *operand)
{
    /* "-3" would come back as a constant. */
    const char sign = *op_syntax[operand->op].text;
    buffer_add(printer->out,
               printer->style == STYLE_EXACT ? (const char[]){sign, ' '} : (const char[]){' ', sign}, 2);
    print_node(printer, operand);
}

static void print_call(struct printer *printer, const struct node *call)
{
    struct value time;
    if (printer->style != STYLE_EXACT && node_as_time(call, &time)) {
        print_value(printer, time);
        return;
    }
    print_name(printer, call->children[0].attr);
    add(printer, "(");
    for (uint32_t i = 1; i < call->count; i++) {
        if (i > 1)
            add(printer, ",");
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
        if (node->prefix)
            print_name(printer, node->prefix);
        add(printer, ".");
        __attribute__((fallthrough));
    case NODE_NAME:
        print_name(printer, node->attr);
        break;
    case NODE_UNARY:
        print_unary(printer, node->children);
        break;
    case NODE_CHAIN:
        print_node(printer, node->children);
        for (uint32_t i = 1; i < node->count; i++)
            print_step(printer, &node->children[i]);
        break;
    case NODE_CHOICE:
        for (uint32_t i = 0; i < node->count; i++) {
            if (i)
                add(printer, i % 2 ? " ? " : " : ");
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
    struct printer printer = {.out = out, .style = style, .start = out->size};
    /* Most definitions are constants. */
    if (node_is_constant(node) && !node->parentheses)
        print_value(&printer, node_value(node));
    else
        print_node(&printer, node);
}

void unparse_value(struct value value, enum style style, struct buffer *out)
{
    print_value(&(struct printer){.out = out, .style = style, .start = out->size}, value);
}

void unparse_members(const struct members *members, enum style style, struct buffer *out)
{
    print_members(&(struct printer){.out = out, .style = style, .start = out->size}, members);
}
