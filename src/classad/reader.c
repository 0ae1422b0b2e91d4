/* Reads a series of ads in any format. */
#include "classad/reader.h"

#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "classad/formats.h"
#include "classad/lexer.h"

static struct bytes without_bom(struct bytes text)
{
    const size_t size = strlen(BYTE_ORDER_MARK);
    if (text.size >= size && memcmp(text.data, BYTE_ORDER_MARK, size) == 0)
        return (struct bytes){text.data + size, text.size - size};
    return text;
}

enum classad_format classad_guess_format(struct bytes text)
{
    char first[2] = {0};
    text = without_bom(text);
    for (size_t i = 0, found = 0; i < text.size && found < sizeof first; i++)
        if (!strchr(WHITE_SPACE, text.data[i]))
            first[found++] = text.data[i];
    switch (first[0]) {
    case '<':
        return CLASSAD_FORMAT_XML;
    case '[':
        return first[1] == '{' || first[1] == ']' ? CLASSAD_FORMAT_JSON : CLASSAD_FORMAT_NEW;
    case '{':
        return first[1] == '"' ? CLASSAD_FORMAT_JSON_LINES : CLASSAD_FORMAT_NEW;
    case '/':
        return CLASSAD_FORMAT_NEW;
    default:
        return CLASSAD_FORMAT_LONG;
    }
}

bool translate_expr(const char *text, struct buffer *out, struct error *err)
{
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_NEW, err);
    if (expr)
        unparse(expr->nodes, STYLE_EXACT, out);
    return expr != NULL;
}

/* Besides a blank line, the banners of a history file end an ad. */
static bool separates_ads(const char *line)
{
    return *line == '\n' || !*line || (line[0] == '*' && line[1] == '*' && line[2] == '*') ||
           (line[0] == '-' && line[1] == '-');
}

static const char *skip_line_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t' || *text == '\r')
        text++;
    return text;
}

static void skip_line(struct ad_input *input)
{
    const char *end = strchrnul(input->cursor, '\n');
    input->cursor = end + (*end != '\0');
}

static bool long_find_ad(struct ad_input *input)
{
    while (*(input->cursor = skip_line_blanks(input->cursor)) &&
           (*input->cursor == '#' || separates_ads(input->cursor)))
        skip_line(input);
    return *input->cursor != '\0';
}

/* Names such as MY.X and Job.Size occur in files, so anything without blanks or operators is one. */
static const char *skip_bare_name(const char *text)
{
    static const bool ends_name[UCHAR_MAX + 1] = {
        ['\0'] = true, [' '] = true, ['\t'] = true, ['\r'] = true, ['='] = true,
        ['<'] = true,  ['>'] = true, ['!'] = true,  ['"'] = true,  ['('] = true,
        [')'] = true,  ['['] = true, [']'] = true,  ['{'] = true,  ['}'] = true};
    while (!ends_name[(unsigned char)*text])
        text++;
    return text;
}

static bool read_assignment(struct classad *ad, struct buffer *line, struct error *err)
{
    while (line->size && isspace((unsigned char)line->data[line->size - 1]))
        buffer_truncate(line, line->size - 1);
    bool is_quoted = *line->data == '\'';
    const char *name = line->data + is_quoted,
               *end = is_quoted ? strchrnul(name, '\'') : skip_bare_name(name);
    const char *equals = skip_line_blanks(end + (is_quoted && *end));
    if (*equals != '=' || end == name)
        return error_set(err, ERROR_INVALID, "expected 'Name = value'");
    size_t length = (size_t)(end - name);
    return classad_set_parsed(ad, attr_intern(name, length), skip_line_blanks(equals + 1), err) ||
           error_prefix(err, "attribute %.*s", (int)MIN(length, (size_t)100), name);
}

static struct classad *long_read_ad(struct ad_input *input)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    AUTO_BUFFER struct buffer line = {0};
    while (!separates_ads(input->cursor = skip_line_blanks(input->cursor))) {
        const char *end = strchrnul(input->cursor, '\n');
        buffer_truncate(&line, 0);
        buffer_add(&line, input->cursor, (size_t)(end - input->cursor));
        if (*line.data != '#' && !read_assignment(ad, &line, input->err))
            return NULL;
        input->cursor = end + (*end != '\0');
    }
    return TAKE(ad);
}

/* Ads may stand alone or in lists, so the punctuation of a list is simply passed over. */
static bool skip_punctuation(struct ad_input *input, const char *marks)
{
    while (*(input->cursor = skip_blanks(input->cursor)) && strchr(marks, *input->cursor))
        input->cursor++;
    return *input->cursor != '\0';
}

static bool new_find_ad(struct ad_input *input)
{
    return skip_punctuation(input, "{,}");
}

static struct classad *new_read_ad(struct ad_input *input)
{
    return classad_parse_next(&input->cursor, input->err);
}

static bool json_find_ad(struct ad_input *input)
{
    return skip_punctuation(input, "[,]");
}

static const struct {
    bool (*find)(struct ad_input *input);
    struct classad *(*read)(struct ad_input *input);
} readers[] = {
    [CLASSAD_FORMAT_LONG] = {long_find_ad, long_read_ad},
    [CLASSAD_FORMAT_NEW] = {new_find_ad, new_read_ad},
    [CLASSAD_FORMAT_JSON] = {json_find_ad, json_read_ad},
    [CLASSAD_FORMAT_JSON_LINES] = {json_find_ad, json_read_ad},
    [CLASSAD_FORMAT_XML] = {xml_find_ad, xml_read_ad},
};

static bool fail_at(const char *name, const char *start, const char *fault, struct error *err)
{
    size_t line = 1;
    for (; start < fault; start++)
        line += *start == '\n';
    return error_prefix(err, "%s, line %zu", name, line);
}

bool classad_read_all(struct bytes text, enum classad_format format, const char *name, classad_visitor *visit,
                      void *context, struct error *err)
{
    text = without_bom(text);
    AUTO_FREE char *start = xstrndup(text.size ? text.data : "", text.size);
    struct ad_input input = {.cursor = start, .end = strchr(start, '\0'), .err = err};
    if (input.end != start + text.size) {
        error_set(err, ERROR_INVALID, "this is not text: it holds a NUL byte (save it as UTF-8)");
        return fail_at(name, start, input.end, err);
    }
    while (readers[format].find(&input)) {
        AUTO_AD struct classad *ad = readers[format].read(&input);
        if (!ad)
            return fail_at(name, start, input.cursor, err);
        if (!visit(ad, context))
            break;
    }
    return true;
}
