/* line.h: the words of one statement of a DAG file.
 *
 * Blanks separate words, except between double or single quotes, where a backslash protects the next
 * character. A function that fails fills the line's error. Words last until the next line begins.
 */
#pragma once

#include "base/text.h"

struct line {
    const char *next;
    char unclosed_quote; /* 0 if none was met */
    struct buffer words;
    struct error error;
};

#define line_fail(line, ...) error_set(&(line)->error, ERROR_INVALID, __VA_ARGS__)

void line_begin(struct line *line, const char *text);

/* Letter case makes no difference to a keyword, nor does '-' for '_'. */
bool word_is(const char *word, const char *keyword);

/* NULL at the end. A word keeps its quotes. */
const char *line_next(struct line *line);
bool line_has_more(struct line *line);
/* Passes the next word only if it is this one. */
bool line_accept(struct line *line, const char *keyword);

/* These fail if there is nothing left; "what" then names what is missing. A path loses its quotes. */
bool line_word(struct line *line, const char *what, const char **word);
bool line_path(struct line *line, const char *what, const char **path);
bool line_rest(struct line *line, const char *what, const char **rest);
bool line_number(struct line *line, const char *what, int32_t least, int32_t most, int32_t *number);
/* The same, of a word already taken. */
bool line_as_number(struct line *line, const char *word, const char *what, int32_t least, int32_t most,
                    int32_t *number);
/* NAME = VALUE, where the value loses the quotes around it. */
bool line_assignment(struct line *line, const char **name, const char **value);

/* Fails if anything is left. */
bool line_end(struct line *line);
