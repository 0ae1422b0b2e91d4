/* disk.h: creating, syncing and copying users' files. Every call may block. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Opens a new file for reading and writing, in place of any file or link of that name. Returns -1 and sets
 * errno on failure. */
int disk_create(const char *path, mode_t mode);

/* Sets errno on failure. Devices and pipes, which cannot be synced, count as done. */
bool disk_sync(int fd);
/* Makes the names in a directory durable, as far as its permissions and its file system allow. */
bool disk_sync_directory(const char *path, struct error *err);

/* Before so many bytes are added to a file: makes that cheaper, where it can. */
void disk_expect(int fd, int64_t size);

enum disk_copy_result {
    DISK_COPIED,
    DISK_READ_FAILED,
    DISK_WRITE_FAILED,
};

/* Copies "size" bytes, or up to the end, from "*offset" on to where "to" stands: in the kernel where that is
 * possible. Advances "*offset". Sets errno on failure. */
enum disk_copy_result disk_copy(int from, int64_t *offset, int64_t size, int to);
