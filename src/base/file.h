/* file.h: whole files, directories and descriptors. Every call here may block. */
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "base/buffer.h"

struct strings;

#define NULL_FILE "/dev/null"

static inline void fd_release(int *fd)
{
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
}
#define AUTO_FD __attribute__((cleanup(fd_release)))

static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Lets this process have as many descriptors as its hard limit allows. */
void fd_raise_limit(void);
/* How many it may have now. */
size_t fd_limit(void);

/* Sets errno on failure. */
bool fd_write_all(int fd, const void *data, size_t size);

/* Both append to "out", and refuse more than "limit" bytes. "name" is for the error. */
bool fd_read_all(int fd, const char *name, size_t limit, struct buffer *out, struct error *err);
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err);

/* Readers see the old contents or the new, and the new survive a power cut. */
bool file_replace(const char *path, struct bytes contents, mode_t mode, struct error *err);

/* Like "mkdir -p": missing parents get mode 0755. */
bool directory_make(const char *path, mode_t mode, struct error *err);
/* Fills an empty list with the names there, sorted, without "." and "..". Sets errno on failure. */
bool directory_list(const char *path, struct strings *names);
/* Like "rm -rf --one-file-system": it goes on past a failure. Sets errno to that of the first. */
bool directory_remove(const char *path);

/* "name" itself if it is absolute. The caller owns the result. */
char *path_join(const char *directory, const char *name) NEVER_NULL;
/* By their text alone. The directory must not end with a slash. */
bool path_is_within(const char *path, const char *directory);
/* The file of that name beside the running program. The caller owns the result. */
char *path_beside_program(const char *name) NEVER_NULL;
