/* history_file.h: where HISTORY is set, copies finished jobs from the database to that file, on a thread. */
#pragma once

#include "access/access.h"

struct history_file *history_file_new(struct access *access, const char *database_path);
/* Does not wait for a file that hangs. */
void history_file_free(struct history_file *file);

/* After jobs have left the queue, or the configuration has changed. */
void history_file_update(struct history_file *file);
bool history_file_is_busy(const struct history_file *file);
/* The position from which on history must not be trimmed. */
int64_t history_file_needs_from(const struct history_file *file);
