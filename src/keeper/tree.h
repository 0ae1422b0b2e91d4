/* tree.h: measures or empties a directory tree, a few entries at a time.
 *
 * It holds one descriptor whatever the depth, follows no symbolic link and stays on one file system.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum tree_task {
    TREE_MEASURE, /* skips directories that cannot be entered */
    TREE_EMPTY,   /* gives itself the permissions that it needs */
};

struct tree_walk;

/* Borrows the top directory's descriptor, and moves its offset. Names at the top that are in "spared", which
 * may be NULL and otherwise ends with NULL, are passed over. */
struct tree_walk *tree_walk_new(int top, enum tree_task task, const char *const *spared);
void tree_walk_free(struct tree_walk *walk);

/* Visits no more than "budget" entries. Returns whether the walk is over. */
bool tree_walk_advance(struct tree_walk *walk, size_t budget);

struct extent {
    int64_t kb, entries;
};

/* Adds what has been visited. */
void tree_walk_add_extent(const struct tree_walk *walk, struct extent *sum);
/* Whether anything has been passed over that should not have been. */
bool tree_walk_missed_any(const struct tree_walk *walk);
