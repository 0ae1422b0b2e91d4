#include "base/text.h"

#include <ctype.h>
#include <errno.h>

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *text_after_nocase(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

struct bytes text_part(const char *text, int64_t offset, int64_t length)
{
    int64_t size = (int64_t)strlen(text);
    offset = offset < 0 ? MAX(size + offset, 0) : MIN(offset, size);
    length = length < 0 ? MAX(size - offset + length, 0) : MIN(length, size - offset);
    return (struct bytes){text + offset, (size_t)length};
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

bool text_is_name(const char *text)
{
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > text && !*end && !isdigit((unsigned char)*text);
}

void text_make_name(char *text)
{
    for (; *text; text++)
        if (!isalnum((unsigned char)*text))
            *text = '_';
}

void text_make_printable(char *text)
{
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = ' ';
}

void text_make_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

static size_t control_length(const unsigned char *text, size_t size)
{
    if (*text < 0x80)
        return *text < ' ' || *text == 0x7f;
    if (size >= 2 && text[0] == 0xc2 && (text[1] & 0xe0) == 0x80)
        return 2;
    return size >= 3 && text[0] == 0xe2 && text[1] == 0x80 && (text[2] & 0xfe) == 0xa8 ? 3 : 0;
}

void text_add_harmless(struct buffer *out, struct bytes text)
{
    char *to = buffer_reserve(out, text.size);
    size_t written = 0;
    for (size_t i = 0; i < text.size; written++) {
        size_t skipped = control_length((const unsigned char *)text.data + i, text.size - i);
        to[written] = (char)(skipped ? ' ' : text.data[i]);
        i += skipped ? skipped : 1;
    }
    buffer_commit(out, written);
}

bool text_to_int(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    if (errno || end == text || *end)
        return false;
    *value = parsed;
    return true;
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "f", "t"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal_nocase(text, words[i])) {
            *value = i % 2;
            return true;
        }
    return false;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t text_distance(const char *a, const char *b)
{
    size_t height = strlen(a), width = strlen(b) + 1;
    AUTO_FREE size_t *rows = xcalloc(3 * width, sizeof *rows);
    for (size_t j = 0; j < width; j++)
        rows[j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows + i % 3 * width;
        const size_t *above = rows + (i + 2) % 3 * width, *two_above = rows + (i + 1) % 3 * width;
        row[0] = i;
        for (size_t j = 1; j < width; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3 * width + width - 1];
}

void strings_release(struct strings *list)
{
    VEC_FOREACH (item, list)
        free(*item);
    VEC_RELEASE(list);
}

void strings_add(struct strings *list, const char *text)
{
    VEC_PUSH(list, xstrdup(text));
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (char *piece; (piece = strsep(&rest, separators));) {
        piece = text_trim(piece);
        if (*piece)
            strings_add(list, piece);
    }
}

void strings_join(const struct strings *list, const char *separator, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(out, i ? separator : "");
        buffer_add_text(out, list->items[i]);
    }
}

static bool contain(const struct strings *list, const char *text, bool (*equal)(const char *, const char *))
{
    VEC_FOREACH (item, list)
        if (equal(*item, text))
            return true;
    return false;
}

bool strings_contain(const struct strings *list, const char *text)
{
    return contain(list, text, text_equal);
}

bool strings_contain_nocase(const struct strings *list, const char *text)
{
    return contain(list, text, text_equal_nocase);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

static int compare_strings_nocase(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort_nocase(struct strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings_nocase);
}
