/* edits.h: the changes that a queue session makes to jobs in the queue. Each is tried at once, and made at
 * the commit. */
#pragma once

#include "gateway/call.h"

/* A zeroed one is empty. */
struct edits {
    VEC(struct pending_edit *) list;
    size_t bytes;
};

struct edit {
    const char *target, *constraint; /* as in an edit message */
    struct classad *changes;
};

/* Sets "count" to the number of jobs that it would change, and fails unless it can change all that it
 * selects.
 */
bool edit_try(struct call *call, const struct edit *edit, int64_t *count, struct error *err);

bool edits_add(struct edits *edits, const struct edit *edit, struct error *err);
bool edits_commit(const struct edits *edits, struct call *call, struct error *err);
/* Leaves it empty. */
void edits_clear(struct edits *edits);
