/* Words, quotes and numbers in a DAG file. */
#include "dag/parse/line.h"

#include <limits.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static int fold(char c)
{
    return c == '-' ? '_' : c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

/* What follows the keyword, if that is the first word. */
static const char *after_keyword(const char *text, const char *keyword)
{
    for (; *keyword; keyword++, text++)
        if (fold(*text) != fold(*keyword))
            return NULL;
    return !*text || is_blank(*text) ? text : NULL;
}

bool word_is(const char *word, const char *keyword)
{
    return after_keyword(word, keyword);
}

void line_begin(struct line *line, const char *text)
{
    line->next = text;
    line->unclosed_quote = 0;
    line->words.size = 0;
    /* A word and its NUL are no longer than its text and what ends it, so the words never move. */
    (void)buffer_reserve(&line->words, strlen(text) + 2);
}

bool line_has_more(struct line *line)
{
    while (is_blank(*line->next))
        line->next++;
    return *line->next;
}

bool line_accept(struct line *line, const char *keyword)
{
    const char *rest = line_has_more(line) ? after_keyword(line->next, keyword) : NULL;
    if (rest)
        line->next = rest;
    return rest;
}

static char *end_word(struct line *line, size_t length)
{
    char *word = line->words.data + line->words.size;
    word[length] = '\0';
    line->words.size += length + 1;
    return word;
}

static char *take_word(struct line *line, bool keeps_quotes)
{
    if (!line_has_more(line))
        return NULL;
    char *word = line->words.data + line->words.size, quote = 0;
    const char *next = line->next;
    size_t length = 0;
    for (; *next && (quote || !is_blank(*next)); next++) {
        if (quote && *next == '\\' && next[1]) {
            next++;
        } else if (quote ? *next == quote : is_quote(*next)) {
            quote = (char)(quote ? 0 : *next);
            if (!keeps_quotes)
                continue;
        }
        word[length++] = *next;
    }
    line->next = next;
    if (quote)
        line->unclosed_quote = quote;
    return quote ? NULL : end_word(line, length);
}

const char *line_next(struct line *line)
{
    return take_word(line, true);
}

static bool lacks(struct line *line, const char *what)
{
    if (line->unclosed_quote)
        return line_fail(line, "a %s quote is not closed", line->unclosed_quote == '"' ? "double" : "single");
    return line_fail(line, "%s is missing", what);
}

bool line_word(struct line *line, const char *what, const char **word)
{
    *word = take_word(line, true);
    return *word || lacks(line, what);
}

bool line_path(struct line *line, const char *what, const char **path)
{
    *path = take_word(line, false);
    if (!*path || !**path)
        return lacks(line, what);
    return strlen(*path) < PATH_MAX ||
           error_set(&line->error, ERROR_LIMIT, "%s is longer than %d bytes", what, PATH_MAX - 1);
}

bool line_rest(struct line *line, const char *what, const char **rest)
{
    if (!line_has_more(line))
        return lacks(line, what);
    *rest = line->next;
    line->next = strchr(line->next, '\0');
    return true;
}

bool line_as_number(struct line *line, const char *word, const char *what, int32_t least, int32_t most,
                    int32_t *number)
{
    int64_t value = 0;
    if (!text_to_int(word, &value))
        return line_fail(line, "%s must be a whole number, not '%.80s'", what, word);
    if (value < least || value > most)
        return line_fail(line, "%s must be at %s %d, not %.80s", what, value < least ? "least" : "most",
                         value < least ? least : most, word);
    *number = (int32_t)value;
    return true;
}

bool line_number(struct line *line, const char *what, int32_t least, int32_t most, int32_t *number)
{
    const char *word = NULL;
    return line_word(line, what, &word) && line_as_number(line, word, what, least, most, number);
}

static bool refuse_comment(struct line *line)
{
    return *line->next != '#' || line_fail(line, "a comment must have a line of its own");
}

bool line_assignment(struct line *line, const char **name, const char **value)
{
    size_t length = line_has_more(line) ? strcspn(line->next, " \t\r=\"'") : 0;
    if (!length)
        return lacks(line, "a variable's name");
    if (!refuse_comment(line))
        return false;
    memcpy(line->words.data + line->words.size, line->next, length);
    *name = end_word(line, length);
    line->next += length;
    if (!line_has_more(line) || *line->next != '=')
        return line_fail(line, "'=' must follow '%.80s', or quotes are missing around a value", *name);
    line->next++;
    char *word = take_word(line, true);
    if (!word || *word == '=')
        return lacks(line, "a variable's value");
    if (is_quote(*word)) {
        char *last = strchr(word, '\0') - 1;
        if (*last != *word)
            return line_fail(line,
                             "text follows the closing quote of '%.80s': put a blank there, or a backslash "
                             "before a quote that belongs to the value",
                             *name);
        *last = '\0';
        word++;
    }
    *value = word;
    return true;
}

bool line_end(struct line *line)
{
    if (line->unclosed_quote)
        return lacks(line, "a quote");
    return !line_has_more(line) ||
           (refuse_comment(line) && line_fail(line, "'%.80s' is not expected", line->next));
}
