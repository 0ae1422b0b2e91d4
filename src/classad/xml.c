/* Ads in HTCondor's XML. Besides XML's entities, strings in it carry the escapes of the new syntax. */
#include <math.h>

#include "base/text.h"
#include "classad/formats.h"
#include "classad/times.h"

enum {
    INDENT = 4
};

static const struct {
    char character;
    const char *name;
} entities[] = {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&apos;"}};

static void print_node(const struct node *node, int indent, struct buffer *out);

static void print_with_entities(const char *text, const char *special, struct buffer *out)
{
    for (;; text++) {
        size_t plain = strcspn(text, special);
        buffer_add(out, text, plain);
        text += plain;
        if (!*text)
            return;
        for (size_t i = 0; i < COUNT_OF(entities); i++)
            if (entities[i].character == *text)
                buffer_add_text(out, entities[i].name);
    }
}

static void print_indent(int indent, struct buffer *out)
{
    memset(buffer_reserve(out, (size_t)indent), ' ', (size_t)indent);
    buffer_commit(out, (size_t)indent);
}

/* Puts entities in what was printed from "start" on. Little text needs any. */
static void add_entities(size_t start, const char *special, struct buffer *out)
{
    const char *first = strpbrk(out->data + start, special);
    if (!first)
        return;
    AUTO_FREE char *rest = xstrdup(first);
    buffer_truncate(out, (size_t)(first - out->data));
    print_with_entities(rest, special, out);
}

static void print_ad(const struct members *members, int indent, struct buffer *out)
{
    buffer_add_text(out, "<c>\n");
    VEC_FOREACH (member, members) {
        print_indent(indent + INDENT, out);
        buffer_add_text(out, "<a n=\"");
        size_t start = out->size;
        if (member->has_plain_name) {
            buffer_add(out, member->name.data, member->name.size);
        } else {
            unparse_escaped(member->name.data, '\0', STYLE_NEW, out);
            add_entities(start, "&<>\"", out);
        }
        buffer_add_text(out, "\">");
        print_node(&member->node, indent + INDENT, out);
        buffer_add_text(out, "</a>\n");
    }
    print_indent(indent, out);
    buffer_add_text(out, "</c>");
}

/* One of the elements that hold text. */
static void print_element(const struct node *node, int kind, struct buffer *out)
{
    struct value value = node_value(node);
    if (kind == NODE_CALL && node_as_time(node, &value)) {
        const char *tag = value.type == VALUE_ABSTIME ? "at" : "rt";
        buffer_printf(out, "<%s>", tag);
        time_print(value, out);
        buffer_printf(out, "</%s>", tag);
        return;
    }
    const char *tag = kind == VALUE_STRING ? "s" : kind == VALUE_INT ? "i" : kind == VALUE_REAL ? "r" : "e";
    buffer_add(out, (const char[]){'<', *tag, '>'}, strlen("<s>"));
    size_t start = out->size;
    if (kind == VALUE_STRING)
        unparse_escaped(node->string, '\0', STYLE_NEW, out);
    else if (kind == VALUE_REAL && !isfinite(value.real))
        buffer_add_text(out, isnan(value.real) ? "NaN" : value.real < 0 ? "-INF" : "INF");
    else
        unparse(node, STYLE_NEW, out);
    if (kind != VALUE_INT && kind != VALUE_REAL)
        add_entities(start, "&<>", out);
    buffer_add(out, (const char[]){'<', '/', *tag, '>'}, strlen("</s>"));
}

static void print_node(const struct node *node, int indent, struct buffer *out)
{
    int kind = node->parentheses ? NODE_CHAIN : node->kind;
    if (kind == VALUE_UNDEFINED || kind == VALUE_ERROR) {
        buffer_add_text(out, kind == VALUE_ERROR ? "<er/>" : "<un/>");
    } else if (kind == VALUE_BOOL) {
        buffer_add_text(out, node_value(node).boolean ? "<b v=\"t\"/>" : "<b v=\"f\"/>");
    } else if (kind == NODE_LIST) {
        buffer_add_text(out, "<l>");
        for (uint32_t i = 0; i < node->count; i++)
            print_node(&node->children[i], indent, out);
        buffer_add_text(out, "</l>");
    } else if (kind == NODE_AD) {
        AUTO_MEMBERS struct members members = members_of(node->ad, NULL, ORDER_BY_LENGTH);
        print_ad(&members, indent, out);
    } else {
        print_element(node, kind, out);
    }
}

void xml_print_members(const struct members *members, struct buffer *out)
{
    print_ad(members, 0, out);
}

/* The format's tags have short names, and at most one attribute. */
struct tag {
    char name[4]; /* with the slash of an end tag */
    struct bytes attribute;
    bool is_empty;
};

static void skip_comments(struct ad_input *input)
{
    for (;;) {
        input->cursor += strspn(input->cursor, WHITE_SPACE);
        const char *end = text_after(input->cursor, "<!--") ? strstr(input->cursor, "-->") : NULL;
        if (!end)
            return;
        input->cursor = end + strlen("-->");
    }
}

bool xml_find_ad(struct ad_input *input)
{
    for (;;) {
        skip_comments(input);
        const char *at = input->cursor;
        bool surrounds = text_after(at, "<?") || text_after(at, "<!DOCTYPE") || text_after(at, "<classads") ||
                         text_after(at, "</classads");
        const char *end = surrounds ? strchr(at, '>') : NULL;
        if (!end)
            return *at != '\0';
        input->cursor = end + 1;
    }
}

static bool read_tag(struct ad_input *input, struct tag *tag)
{
    skip_comments(input);
    const char *at = input->cursor;
    if (*at++ != '<')
        return error_set(input->err, ERROR_INVALID, "bad XML: expected a tag");
    size_t length = (*at == '/') + strcspn(at + (*at == '/'), WHITE_SPACE "/>");
    *tag = (struct tag){.attribute = {"", 0}};
    if (length < sizeof tag->name)
        memcpy(tag->name, at, length);
    at += length + strcspn(at + length, "\"'/>");
    const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
    if (close) {
        tag->attribute = (struct bytes){at + 1, (size_t)(close - at - 1)};
        at = close + 1 + strspn(close + 1, WHITE_SPACE);
    }
    tag->is_empty = *at == '/';
    if (at[tag->is_empty] != '>')
        return error_set(input->err, ERROR_INVALID, "bad XML: expected '>'");
    input->cursor = at + tag->is_empty + 1;
    return true;
}

static bool read_end_tag(struct ad_input *input, const struct tag *start)
{
    struct tag end;
    if (start->is_empty)
        return true;
    return read_tag(input, &end) &&
           ((end.name[0] == '/' && text_equal(end.name + 1, start->name)) ||
            error_set(input->err, ERROR_INVALID, "bad XML: expected </%s>", start->name));
}

static void add_code_point(unsigned long code, struct buffer *out)
{
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_add_char(out, (char)((following ? 0xff80U >> following : 0) | code >> 6 * following));
    while (following--)
        buffer_add_char(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

/* Returns what follows the character or the entity. */
static const char *add_decoded_character(const char *text, struct buffer *out)
{
    for (size_t i = 0; *text == '&' && i < COUNT_OF(entities); i++) {
        if (text_after(text, entities[i].name)) {
            buffer_add_char(out, entities[i].character);
            return text + strlen(entities[i].name);
        }
    }
    if (text[0] == '&' && text[1] == '#') {
        char *end = NULL;
        unsigned long code = text[2] == 'x' ? strtoul(text + 3, &end, 16) : strtoul(text + 2, &end, 10);
        if (*end == ';' && code > 0 && code <= 0x10ffff) {
            add_code_point(code, out);
            return end + 1;
        }
    }
    buffer_add_char(out, *text);
    return text + 1;
}

/* The caller owns the result. */
static char *decoded(struct bytes raw)
{
    struct buffer text = {0};
    for (const char *at = raw.data; at < raw.data + raw.size;)
        at = add_decoded_character(at, &text);
    return buffer_take(&text);
}

/* The text has its backslashes already, but bare quotes. */
static void translate_quoted(const char *text, char quote, struct buffer *out)
{
    buffer_add_char(out, quote);
    for (; *text; text++) {
        if (*text == quote || (*text == '\\' && !text[1]))
            buffer_add_char(out, '\\');
        else if (*text == '\\')
            buffer_add_char(out, *text++);
        buffer_add_char(out, *text);
    }
    buffer_add_char(out, quote);
}

static bool translate_number(const struct tag *tag, char *text, struct buffer *out, struct error *err)
{
    text = text_trim(text);
    char *end = text;
    struct value number = tag->name[0] == 'i' ? int_value(0) : real_value(strtod(text, &end));
    if (number.type == VALUE_INT ? !text_to_int(text, &number.integer) : end == text || *end)
        return error_set(err, ERROR_INVALID, "bad XML: <%s> must hold a number", tag->name);
    unparse_value(number, STYLE_EXACT, out);
    return true;
}

static bool translate_leaf(struct ad_input *input, const struct tag *tag, struct buffer *out)
{
    struct bytes raw = {input->cursor, tag->is_empty ? 0 : strcspn(input->cursor, "<")};
    AUTO_FREE char *text = decoded(raw);
    input->cursor += raw.size;
    const char *name = tag->name;
    if (text_equal(name, "e"))
        return translate_expr(text, out, input->err);
    if (text_equal(name, "i") || text_equal(name, "r"))
        return translate_number(tag, text, out, input->err);
    if (text_equal(name, "s")) {
        translate_quoted(text, '"', out);
    } else if (text_equal(name, "at") || text_equal(name, "rt")) {
        buffer_add_text(out, *name == 'a' ? "absTime(" : "relTime(");
        translate_quoted(text, '"', out);
        buffer_add_char(out, ')');
    } else if (text_equal(name, "b")) {
        buffer_add_text(out, *tag->attribute.data == 't' ? "true" : "false");
    } else if (text_equal(name, "un") || text_equal(name, "er")) {
        buffer_add_text(out, *name == 'u' ? "undefined" : "error");
    } else {
        return error_set(input->err, ERROR_INVALID, "bad XML: expected a value, such as <i>, <s> or <e>");
    }
    return true;
}

static bool translate_value(struct ad_input *input, int depth, struct buffer *out);

static bool translate_attribute(struct ad_input *input, int depth, struct buffer *out)
{
    struct tag tag;
    if (!read_tag(input, &tag))
        return false;
    if (!text_equal(tag.name, "a") || tag.is_empty)
        return error_set(input->err, ERROR_INVALID, "bad XML: expected <a n=\"name\">");
    AUTO_FREE char *name = decoded(tag.attribute);
    translate_quoted(name, '\'', out);
    buffer_add_char(out, '=');
    return translate_value(input, depth, out) && read_end_tag(input, &tag);
}

static bool translate_value(struct ad_input *input, int depth, struct buffer *out)
{
    struct tag tag;
    if (depth > DEEPEST_NESTING)
        return error_set(input->err, ERROR_LIMIT, TOO_DEEP_MESSAGE, DEEPEST_NESTING);
    if (!read_tag(input, &tag))
        return false;
    bool is_ad = text_equal(tag.name, "c");
    if (!is_ad && !text_equal(tag.name, "l"))
        return translate_leaf(input, &tag, out) && read_end_tag(input, &tag);

    buffer_add_char(out, is_ad ? '[' : '{');
    for (size_t i = 0; !tag.is_empty && (skip_comments(input), !text_after(input->cursor, "</")); i++) {
        buffer_add_text(out, i == 0 ? "" : is_ad ? ";" : ",");
        if (!(is_ad ? translate_attribute : translate_value)(input, depth + 1, out))
            return false;
    }
    buffer_add_char(out, is_ad ? ']' : '}');
    return read_end_tag(input, &tag);
}

struct classad *xml_read_ad(struct ad_input *input)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!translate_value(input, 0, &text))
        return NULL;
    return classad_parse_next(&(const char *){buffer_text(&text)}, input->err);
}
