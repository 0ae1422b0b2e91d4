/* files.h: the two ways in which reports reach the disk. Neither waits for it. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* Whole lines gather in "pending". Zero the rest to begin. */
struct appended_file {
    const char *path;
    struct buffer pending;
    int fd;
    bool is_open;
    bool is_failing;
};

/* Lines that cannot be written are dropped. Only the first of a series of failures returns false. */
bool appended_file_flush(struct appended_file *file, struct error *err);
void appended_file_release(struct appended_file *file);

typedef void file_printer(const void *context, FILE *out);
/* Readers see the old contents or the new. */
bool file_print_anew(const char *path, file_printer *print, const void *context, struct error *err);

/* As in "Mon Jan  4 13:57:16 2027". */
struct time_text {
    char text[32];
};
struct time_text time_text_of(int64_t seconds);
