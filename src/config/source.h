/* source.h: text to be read line by line, from a file or a command, however it was saved. */
#pragma once

#include "config/macro.h"

enum {
    SOURCE_MAX_BYTES = 1024 * 1024 * 1024
};

struct source {
    char *name;
    struct buffer text;
    size_t next;    /* the offset of the first line not yet read */
    int lines_read; /* so far */
    int line;       /* where the line last returned began */
};

/* These three fill a zeroed source. They drop a byte order mark, and refuse UTF-16 and other text with NULs.
 */
bool source_from_text(struct source *source, const char *name, struct bytes text, struct error *err);
/* "-" is standard input. A missing file gives an error whose os_errno is ENOENT. */
bool source_from_file(struct source *source, const char *path, struct error *err);
/* The output of a program and its arguments, found on PATH and run without a shell. It must exit with 0. */
bool source_from_command(struct source *source, const char *command, struct error *err);

void source_release(struct source *source);
#define AUTO_SOURCE __attribute__((cleanup(source_release)))

/* The next line as it stands, trimmed, or NULL at the end. The caller may change it in place, and it lasts as
 * long as the source. */
char *source_next_line(struct source *source);
/* The same, but blank lines and comments are skipped, and a final backslash joins the next line on. */
char *source_next_statement(struct source *source);

static inline struct macro_origin source_origin(const struct source *source)
{
    return (struct macro_origin){source->name, source->line};
}
