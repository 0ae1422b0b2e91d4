#include "base/words.h"

#include "base/map.h"

void words_parse_plain(const char *text, struct strings *words)
{
    strings_split(words, text, WHITE_SPACE);
}

/* Reads from after an opening quote. Returns what follows the closing one, or NULL if there is none. */
static const char *read_quoted(const char *text, struct buffer *word)
{
    for (const char *quote; (quote = strchr(text, '\'')); text = quote + 2) {
        buffer_add(word, text, (size_t)(quote - text));
        if (quote[1] != '\'')
            return quote + 1;
        buffer_add_char(word, '\'');
    }
    return NULL;
}

bool words_parse_quoted(const char *text, struct strings *words, struct error *err)
{
    AUTO_BUFFER struct buffer word = {0};
    while (*(text += strspn(text, WHITE_SPACE))) {
        buffer_truncate(&word, 0);
        while (*text && !strchr(WHITE_SPACE, *text)) {
            const char *start = text++;
            if (*start != '\'')
                buffer_add_char(&word, *start);
            else if (!(text = read_quoted(text, &word)))
                return error_set(err, ERROR_INVALID,
                                 "the single quote at \"%.40s\" is never closed; write a literal one as ''''",
                                 start);
        }
        strings_add(words, buffer_text(&word));
    }
    return true;
}

/* Quotes only the runs that need it, as HTCondor does: a' 'b. */
static void print_word(const char *word, struct buffer *out)
{
    if (!*word)
        buffer_add_text(out, "''");
    for (bool quoting = false;; word++) {
        bool special = *word && strchr(WHITE_SPACE "'", *word);
        if (special != quoting)
            buffer_add_char(out, '\'');
        quoting = special;
        if (!*word)
            return;
        if (*word == '\'')
            buffer_add_char(out, '\'');
        buffer_add_char(out, *word);
    }
}

void words_print_quoted(const struct strings *words, struct buffer *out)
{
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(out, i ? " " : "");
        print_word(words->items[i], out);
    }
}

static bool add_variable(const char *entry, struct strings *environment, struct error *err)
{
    if (*entry == '=' || !strchr(entry, '='))
        return error_set(err, ERROR_INVALID, "'%.60s' does not set a variable; write NAME=VALUE", entry);
    strings_add(environment, entry);
    return true;
}

static bool parse_separated(const char *text, char separator, struct strings *environment, struct error *err)
{
    const char separators[] = {separator, '\n', '\0'};
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (char *entry; (entry = strsep(&rest, separators));) {
        entry += strspn(entry, WHITE_SPACE);
        if (*entry && !add_variable(entry, environment, err))
            return false;
    }
    return true;
}

bool environment_parse_plain(const char *text, struct strings *environment, struct error *err)
{
    return parse_separated(text, ';', environment, err);
}

bool environment_parse_delimited(const char *text, struct strings *environment, struct error *err)
{
    text += strspn(text, WHITE_SPACE);
    if (*text == '"')
        return environment_parse_setting(text, environment, err);
    return strspn(text, "!#$%&*+,-/:<>?@^`|~\x1F") ? parse_separated(text, *text, environment, err)
                                                   : environment_parse_plain(text, environment, err);
}

bool environment_parse_quoted(const char *text, struct strings *environment, struct error *err)
{
    AUTO_STRINGS struct strings entries = {0};
    if (!words_parse_quoted(text, &entries, err))
        return false;
    VEC_FOREACH (entry, &entries)
        if (!add_variable(*entry, environment, err))
            return false;
    return true;
}

/* NULL if the text is not in double quotes. */
static char *inside_quotes(const char *text)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return NULL;
    struct buffer inner = {0};
    for (size_t i = 1; i < length - 1; i += text[i] == '"' && text[i + 1] == '"' ? 2 : 1)
        buffer_add_char(&inner, text[i]);
    return buffer_take(&inner);
}

void words_print_setting(const struct strings *words, struct buffer *out)
{
    AUTO_BUFFER struct buffer inner = {0};
    words_print_quoted(words, &inner);
    buffer_add_char(out, '"');
    for (const char *at = buffer_text(&inner); *at; at++) {
        if (*at == '"')
            buffer_add_char(out, '"');
        buffer_add_char(out, *at);
    }
    buffer_add_char(out, '"');
}

bool words_parse_setting(const char *text, struct strings *words, struct error *err)
{
    AUTO_FREE char *inner = inside_quotes(text);
    if (!inner)
        words_parse_plain(text, words);
    return !inner || words_parse_quoted(inner, words, err);
}

bool environment_parse_setting(const char *text, struct strings *environment, struct error *err)
{
    AUTO_FREE char *inner = inside_quotes(text);
    return inner ? environment_parse_quoted(inner, environment, err)
                 : environment_parse_plain(text, environment, err);
}

void environment_merge_repeats(struct strings *environment)
{
    struct strmap places = {0};
    size_t kept = 0;
    VEC_FOREACH (entry, environment) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
        char **place = strmap_get(&places, name);
        if (place) {
            free(*place);
        } else {
            place = &environment->items[kept++];
            strmap_put(&places, name, place);
        }
        *place = *entry;
    }
    environment->count = kept;
    strmap_release(&places);
}

static int by_variable(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    size_t a_size = strcspn(a, "="), b_size = strcspn(b, "=");
    int order = memcmp(a, b, MIN(a_size, b_size));
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

void environment_sort(struct strings *environment)
{
    if (environment->count < 2)
        return;
    environment_merge_repeats(environment);
    qsort(environment->items, environment->count, sizeof *environment->items, by_variable);
}
