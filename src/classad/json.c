/* Ads as JSON. What JSON has no form for is a string: "\/Expr(a + b)\/". */
#include <jansson.h>
#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "classad/formats.h"

#define EXPR_OPEN "/Expr("
#define EXPR_CLOSE ")/"

struct json_printer {
    struct buffer *out;
    bool on_one_line;
    int indent;
};

static void print_node(struct json_printer *printer, const struct node *node);

static bool wraps_expr(const char *text)
{
    const char *inside = *text == *EXPR_OPEN ? text_after(text, EXPR_OPEN) : NULL;
    return inside && strlen(inside) >= strlen(EXPR_CLOSE) &&
           text_equal(strchr(inside, '\0') - strlen(EXPR_CLOSE), EXPR_CLOSE);
}

/* Jansson's writer cannot give HTCondor's layout, digits and escapes, which scripts depend on. */
static void print_escaped(const char *text, struct buffer *out)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    static const bool is_escaped[UCHAR_MAX + 1] = {[0 ... ' ' - 1] = true, ['"'] = true, ['\\'] = true};
    for (;; text++) {
        const char *plain = text;
        while (!is_escaped[(unsigned char)*text])
            text++;
        buffer_add(out, plain, (size_t)(text - plain));
        if (!*text)
            return;
        const char *known = strchr(special, *text);
        if (known)
            buffer_add(out, (const char[]){'\\', letters[known - special]}, 2);
        else
            buffer_printf(out, "\\u%04X", (unsigned)*text);
    }
}

static inline void print_string(const char *opening, const char *text, const char *ending, struct buffer *out)
{
    buffer_add_text(out, opening);
    print_escaped(text, out);
    buffer_add_text(out, ending);
}

static inline void new_line(struct json_printer *printer, const char *before, int shift, const char *after)
{
    printer->indent += shift;
    buffer_add_text(printer->out, before);
    if (!printer->on_one_line) {
        char *line = buffer_reserve(printer->out, 1 + (size_t)printer->indent);
        *line = '\n';
        memset(line + 1, ' ', (size_t)printer->indent);
        buffer_commit(printer->out, 1 + (size_t)printer->indent);
    }
    buffer_add_text(printer->out, after);
}

static void print_object(struct json_printer *printer, const struct members *members)
{
    buffer_add_char(printer->out, '{');
    printer->indent += 2;
    VEC_FOREACH (member, members) {
        if (member != members->items)
            buffer_add_char(printer->out, ',');
        new_line(printer, "", 0, "\"");
        if (member->has_plain_name)
            buffer_add(printer->out, member->name.data, member->name.size);
        else
            print_escaped(member->name.data, printer->out);
        buffer_add_text(printer->out, "\": ");
        print_node(printer, &member->node);
    }
    new_line(printer, "", -2, "}");
}

static void print_array(struct json_printer *printer, const struct node *list)
{
    buffer_add_char(printer->out, '[');
    printer->indent += 2;
    for (uint32_t i = 0; i < list->count; i++) {
        new_line(printer, i ? "," : "", 0, "");
        print_node(printer, &list->children[i]);
    }
    new_line(printer, "", -2, "]");
}

static void print_node(struct json_printer *printer, const struct node *node)
{
    int kind = node->parentheses ? NODE_CHAIN : node->kind;
    if (kind == VALUE_UNDEFINED) {
        buffer_add_text(printer->out, "null");
    } else if (kind == VALUE_BOOL || kind == VALUE_INT ||
               (kind == VALUE_REAL && isfinite(node_value(node).real))) {
        unparse_value(node_value(node), STYLE_OLD, printer->out);
    } else if (kind == VALUE_STRING && !wraps_expr(node->string)) {
        print_string("\"", node->string, "\"", printer->out);
    } else if (kind == NODE_LIST) {
        print_array(printer, node);
    } else if (kind == NODE_AD) {
        AUTO_MEMBERS struct members members = members_of(node->ad, NULL, ORDER_BY_LENGTH);
        print_object(printer, &members);
    } else {
        AUTO_BUFFER struct buffer text = {0};
        unparse(node, STYLE_NEW, &text);
        print_string("\"\\/Expr(", buffer_text(&text), ")\\/\"", printer->out);
    }
}

void json_print_members(const struct members *members, bool on_one_line, struct buffer *out)
{
    print_object(&(struct json_printer){.out = out, .on_one_line = on_one_line}, members);
}

static bool translate(json_t *json, struct buffer *out, struct error *err);

static bool translate_object(json_t *object, struct buffer *out, struct error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    buffer_add_char(out, '[');
    json_object_foreach (object, name, value) {
        unparse_name(name, STYLE_EXACT, out);
        buffer_add_char(out, '=');
        if (!translate(value, out, err))
            return error_prefix(err, "attribute %.100s", name);
        buffer_add_char(out, ';');
    }
    buffer_add_char(out, ']');
    return true;
}

static bool translate_array(json_t *array, struct buffer *out, struct error *err)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_add_text(out, i ? "," : "");
        if (!translate(json_array_get(array, i), out, err))
            return false;
    }
    buffer_add_char(out, '}');
    return true;
}

static bool translate(json_t *json, struct buffer *out, struct error *err)
{
    if (json_is_object(json))
        return translate_object(json, out, err);
    if (json_is_array(json))
        return translate_array(json, out, err);
    const char *text = json_string_value(json);
    if (text && wraps_expr(text)) {
        AUTO_FREE char *inside =
            xstrndup(text + strlen(EXPR_OPEN), strlen(text) - strlen(EXPR_OPEN EXPR_CLOSE));
        return translate_expr(inside, out, err);
    }
    struct value value = UNDEFINED_VALUE;
    if (text)
        value = string_value(text);
    else if (json_is_integer(json))
        value = int_value(json_integer_value(json));
    else if (json_is_real(json))
        value = real_value(json_real_value(json));
    else if (json_is_boolean(json))
        value = bool_value(json_is_true(json));
    unparse_value(value, STYLE_EXACT, out);
    return true;
}

struct classad *json_read_ad(struct ad_input *input)
{
    if (*input->cursor != '{') {
        error_set(input->err, ERROR_INVALID, "expected '{' to start an ad");
        return NULL;
    }
    json_error_t problem;
    json_auto_t *json =
        json_loadb(input->cursor, (size_t)(input->end - input->cursor), JSON_DISABLE_EOF_CHECK, &problem);
    if (!json) {
        input->cursor += problem.position;
        error_set(input->err, ERROR_INVALID, "bad JSON: %s", problem.text);
        return NULL;
    }
    AUTO_BUFFER struct buffer text = {0};
    if (!translate(json, &text, input->err))
        return NULL;
    struct classad *ad = classad_parse_next(&(const char *){buffer_text(&text)}, input->err);
    if (ad)
        input->cursor += problem.position;
    return ad;
}
