/* heap.h: a priority queue whose items know their place in it, so that any one can leave or move. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct heap {
    bool (*before)(const void *a, const void *b);
    size_t place_offset; /* of a uint32_t in each item, which is 0 while the item is in no heap */
    VEC(void *) entries;
};

#define HEAP_OF(type, place, order) ((struct heap){.before = (order), .place_offset = offsetof(type, place)})

/* Adds the item, or moves it after its key has changed. */
void heap_update(struct heap *heap, void *item);
/* Does nothing if the item is in no heap. */
void heap_remove(struct heap *heap, void *item);

static inline void *heap_first(const struct heap *heap)
{
    return heap->entries.count ? heap->entries.items[0] : NULL;
}

void heap_release(struct heap *heap);
