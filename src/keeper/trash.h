/* trash.h: sandboxes that are removed between a keeper's other duties, however large they are. */
#pragma once

#include "base/text.h"

/* Set "fd" to -1 and zero the rest to begin. */
struct trash {
    struct strings paths;   /* the last is the one in hand */
    struct tree_walk *walk; /* of that one */
    int fd;
    int64_t tries;
};

void trash_release(struct trash *trash);

void trash_add(struct trash *trash, const char *path);
/* Does about a millisecond's work. */
void trash_advance(struct trash *trash);

static inline bool trash_is_empty(const struct trash *trash)
{
    return !trash->paths.count;
}
