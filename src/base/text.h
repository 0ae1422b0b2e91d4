/* text.h: small operations on C strings, and lists of them. Letter case means ASCII case. */
#pragma once

#include <stdint.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/vec.h"

/* How HTCondor separates the items of a list. */
#define LIST_SEPARATORS ", \t\r\n"
#define WHITE_SPACE " \t\r\n"
/* What some editors put at the start of a file in UTF-8. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_equal_nocase(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
const char *text_after_nocase(const char *text, const char *prefix);

static inline const char *text_without_mark(const char *text)
{
    return text_after(text, BYTE_ORDER_MARK) ?: text;
}

/* A negative offset counts from the end, and a negative length leaves that many bytes off the end. */
struct bytes text_part(const char *text, int64_t offset, int64_t length);

/* Cuts trailing white space off in place, and returns the first character that is not white space. */
char *text_trim(char *text);

/* A letter or '_', and then only those and digits. */
bool text_is_name(const char *text);
/* In place: the first puts '_' for what is not a letter or digit, the second a blank for what is not
 * printable ASCII. */
void text_make_name(char *text);
void text_make_printable(char *text);
void text_make_lower(char *text);
/* Appends the text with a blank for whatever a reader might take for the end of a line, or a terminal for a
 * command: control characters, U+2028 and U+2029. */
void text_add_harmless(struct buffer *out, struct bytes text);

/* The whole text must be one decimal integer. */
bool text_to_int(const char *text, int64_t *value);
/* True, false, yes, no, t or f, in any letter case. */
bool text_to_bool(const char *text, bool *value);

/* Typing mistakes between two names, case aside: insertions, deletions, changes and swaps of neighbours. */
size_t text_distance(const char *a, const char *b);

/* Owns its strings. A zeroed one is empty. */
struct strings {
    char **items;
    size_t count, capacity;
};

void strings_release(struct strings *list);
#define AUTO_STRINGS __attribute__((cleanup(strings_release)))

void strings_add(struct strings *list, const char *text);
/* Appends the pieces between separators, trimmed; empty pieces are skipped. */
void strings_split(struct strings *list, const char *text, const char *separators);
void strings_join(const struct strings *list, const char *separator, struct buffer *out);
void strings_sort(struct strings *list);
void strings_sort_nocase(struct strings *list);
bool strings_contain(const struct strings *list, const char *text);
bool strings_contain_nocase(const struct strings *list, const char *text);
