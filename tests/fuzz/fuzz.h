/* fuzz.h: what the targets of several modules share. */
#pragma once

#include <sys/mman.h>

#include "base/file.h"

/* A file in memory, for readers that take a path. */
struct memory_file {
    int fd;
    char *path;
};

static inline struct memory_file memory_file_of(const void *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, data, size))
        abort();
    return (struct memory_file){fd, xasprintf("/proc/self/fd/%d", fd)};
}

static inline void memory_file_release(struct memory_file *file)
{
    fd_release(&file->fd);
    free(file->path);
}
#define AUTO_MEMORY_FILE __attribute__((cleanup(memory_file_release)))
