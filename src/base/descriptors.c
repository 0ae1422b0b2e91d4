#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
    LISTING_BYTES = 1024
};

/* Closes them at once if there are no actions. Not with readdir, which allocates. */
static void close_listed(int lowest, posix_spawn_file_actions_t *actions)
{
    AUTO_FD int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[LISTING_BYTES];
    for (long size = 0; (size = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            at += entry->d_reclen;
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (*entry->d_name != '.' && fd >= lowest && fd != listing)
                (void)(actions ? posix_spawn_file_actions_addclose(actions, fd) : close(fd));
        }
    }
}

void descriptors_close_from(int lowest)
{
    (void)close(lowest); /* leaves room for the listing in a full table */
    close_listed(lowest, NULL);
}

void descriptors_plan_closing_from(int lowest, posix_spawn_file_actions_t *actions)
{
    close_listed(lowest, actions);
}
