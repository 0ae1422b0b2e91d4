#include "submit/quoting.h"

#include <ctype.h>

bool quoting_unwrap(const char *text, struct buffer *out, struct error *err)
{
    for (const char *quote; (quote = strchr(++text, '"')); text = quote + 1) {
        buffer_add(out, text, (size_t)(quote - text));
        if (!quote[1])
            return true;
        if (quote[1] != '"')
            return error_set(err, ERROR_INVALID,
                             "text follows the closing double quote; inside them, single quotes group words");
        buffer_add_char(out, '"');
    }
    return error_set(err, ERROR_INVALID, "the double quote is never closed");
}

bool quoting_unescape(const char *text, struct buffer *out, struct error *err)
{
    char *const start = buffer_reserve(out, strlen(text)), *end = start;
    for (; *text; text++) {
        if (*text == '"')
            return error_set(err, ERROR_INVALID, "double quotes go around the whole value, not a part of it");
        text += text[0] == '\\' && text[1] == '"';
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > start && end[-1] != ' ')
            *end++ = ' ';
    }
    buffer_commit(out, (size_t)(end - start));
    return true;
}

/* Reads a word as a shell would, but a quote left open runs to the end, unless it is an apostrophe. */
static const char *read_loosely(const char *text, struct buffer *word)
{
    while (*text && !strchr(WHITE_SPACE, *text)) {
        char c = *text++;
        bool is_apostrophe = c == '\'' && word->size && isalpha((unsigned char)text[-2]);
        if (c == '\\' && *text == '"') {
            buffer_add_char(word, *text++);
        } else if (c == '"' || (c == '\'' && !is_apostrophe)) {
            const char *close = strchrnul(text, c);
            buffer_add(word, text, (size_t)(close - text));
            text = close + (*close != '\0');
        } else {
            buffer_add_char(word, c);
        }
    }
    return text;
}

static void print_readably(const char *word, struct buffer *out)
{
    const char *quote = !*word || strpbrk(word, WHITE_SPACE "'") ? "'" : "";
    buffer_add_text(out, quote);
    for (; *word; word++) {
        if (*word == '"' || *word == '\'')
            buffer_add_char(out, *word);
        buffer_add_char(out, *word);
    }
    buffer_add_text(out, quote);
}

/* The text without the double quotes that were meant to go around the whole, as those in "a" "b" were not. */
static char *copy_inside(const char *text)
{
    if (!quoting_is_quoted(text))
        return xstrdup(text);
    const char *second = strchr(text + 1, '"');
    if (second && second[1] && strchr(WHITE_SPACE, second[1]))
        return xstrdup(text);
    return xstrndup(text + 1, strlen(text + 1) - (second && strchr(text, '\0')[-1] == '"'));
}

void quoting_correct(const char *text, struct buffer *out)
{
    AUTO_FREE char *inside = copy_inside(text);
    AUTO_BUFFER struct buffer word = {0};
    buffer_add_char(out, '"');
    const char *gap = "";
    for (text = inside; *(text += strspn(text, WHITE_SPACE)); gap = " ") {
        buffer_truncate(&word, 0);
        text = read_loosely(text, &word);
        buffer_add_text(out, gap);
        print_readably(buffer_text(&word), out);
    }
    buffer_add_char(out, '"');
}
