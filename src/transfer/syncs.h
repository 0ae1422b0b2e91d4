/* syncs.h: many syncs at once. One after another, each would wait for its own flush of the disk, or its own
 * answer from a file server. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Calls "sync" for each number below "count", from several threads, and returns when all calls have. If any
 * fails, so does this, with the error of one. */
bool syncs_overlap(size_t count, bool (*sync)(void *context, size_t number, struct error *err), void *context,
                   struct error *err);
