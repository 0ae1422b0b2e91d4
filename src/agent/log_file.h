/* log_file.h: writing to a user's event log. Every call may block.
 *
 * Each call opens the log by name and closes it again. That costs one system call more than checking that a
 * kept descriptor is still the right file, and on NFS the close is what shows the events to other hosts.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Adds whole events in one write. "end" is the offset after them. */
bool log_file_append(const char *path, struct bytes events, int64_t *end, struct error *err);

/* The same, but leaves out what the file already holds from "synced_offset" on, and completes a torn event.
 */
bool log_file_replay(const char *path, struct bytes events, int64_t synced_offset, int64_t *end,
                     struct error *err);

/* If the log has reached that size it becomes PATH.old or, when several are kept, PATH.1. */
void log_file_rotate(const char *path, int64_t size, int64_t kept);

/* "is_new" also makes its name durable. A log that has been deleted needs no sync. */
bool log_file_sync(const char *path, bool is_new, struct error *err);
