#include "config/template.h"

#include <ctype.h>

#include "config/expansion.h"

static const struct template_row rows[] = {
#define TEMPLATE(category, name, arguments, help, text) {#category, #name, text},
#define NOT_SUPPORTED(category, name) {#category, #name, NULL},
#include "config/templates.def"
};

const struct template_row *template_find(const char *category, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_equal_nocase(rows[i].category, category) && (!name || text_equal_nocase(rows[i].name, name)))
            return &rows[i];
    return NULL;
}

void template_names(const char *category, struct strings *names)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!category && !strings_contain(names, rows[i].category))
            strings_add(names, rows[i].category);
        if (category && rows[i].text && text_equal_nocase(rows[i].category, category))
            strings_add(names, rows[i].name);
    }
}

/* The first of "stops" that is outside brackets and double quotes, or the end. */
static size_t span_outside_brackets(const char *text, const char *stops)
{
    size_t length = 0, depth = 0;
    for (bool quoted = false; text[length] && (depth || quoted || !strchr(stops, text[length])); length++) {
        quoted ^= text[length] == '"';
        if (!quoted && strchr("([{", text[length]))
            depth++;
        else if (!quoted && depth && strchr(")]}", text[length]))
            depth--;
    }
    return length;
}

bool template_take(char **list, char **name, char **arguments, struct error *err)
{
    char *start = *list + strspn(*list, LIST_SEPARATORS), *end = start + strcspn(start, LIST_SEPARATORS "(");
    char *open = end + strspn(end, " \t");
    *name = *start ? start : NULL;
    *arguments = end;
    *list = end + (*end != '\0');
    if (*open == '(') {
        char *close = open + 1 + span_outside_brackets(open + 1, ")");
        if (!*close)
            return error_set(err, ERROR_INVALID, "'%.200s' lacks its closing parenthesis", start);
        *close = '\0';
        *arguments = text_trim(open + 1);
        *list = close + 1;
    }
    *end = '\0';
    return true;
}

/* The arguments from the given one on, counted from 1. */
static const char *arguments_from(const char *arguments, long number)
{
    for (; number > 1 && *arguments; number--) {
        arguments += span_outside_brackets(arguments, ",");
        arguments += *arguments == ',';
    }
    return arguments;
}

static bool add_argument(struct bytes body, const char *arguments, struct buffer *out, struct error *err)
{
    char *form = NULL;
    long number = strtol(body.data, &form, 10);
    const char *from = arguments_from(arguments, number);
    AUTO_FREE char *copy =
        xstrndup(from, !number || *form == '+' ? strlen(from) : span_outside_brackets(from, ","));
    const char *given = text_trim(copy), *colon = memchr(body.data, ':', body.size);
    if (*form == '#') {
        int count = 0;
        for (; *from; from = arguments_from(from, 2))
            count++;
        buffer_add_int(out, count);
    } else if (*form == '?') {
        buffer_add_char(out, *given ? '1' : '0');
    } else if (*given || !colon) {
        buffer_add_text(out, given);
    } else {
        AUTO_FREE char *otherwise = xstrndup(colon + 1, (size_t)(body.data + body.size - colon - 1));
        return template_fill(otherwise, arguments, out, err);
    }
    return true;
}

bool template_fill(const char *text, const char *arguments, struct buffer *out, struct error *err)
{
    const char *end = strchr(text, '\0');
    for (const char *dollar; (dollar = strstr(text, "$("));) {
        struct macro_reference reference = {0};
        if (isdigit((unsigned char)dollar[2]) &&
            !macro_reference_parse((struct bytes){dollar, (size_t)(end - dollar)}, &reference, err))
            return false;
        buffer_add(out, text, (size_t)(dollar - text) + !reference.end);
        text = reference.end ? reference.end : dollar + 1;
        if (reference.end && !add_argument(reference.body, arguments, out, err))
            return false;
    }
    buffer_add_text(out, text);
    return true;
}
