#include "base/heap.h"

static uint32_t *place_of(const struct heap *heap, void *item)
{
    return (uint32_t *)((char *)item + heap->place_offset);
}

static void put(struct heap *heap, size_t index, void *item)
{
    heap->entries.items[index] = item;
    *place_of(heap, item) = (uint32_t)index + 1;
}

static void settle(struct heap *heap, size_t index, void *item)
{
    void **items = heap->entries.items;
    for (; index && heap->before(item, items[(index - 1) / 2]); index = (index - 1) / 2)
        put(heap, index, items[(index - 1) / 2]);
    for (size_t child; (child = 2 * index + 1) < heap->entries.count; index = child) {
        if (child + 1 < heap->entries.count && heap->before(items[child + 1], items[child]))
            child++;
        if (!heap->before(items[child], item))
            break;
        put(heap, index, items[child]);
    }
    put(heap, index, item);
}

void heap_update(struct heap *heap, void *item)
{
    size_t place = *place_of(heap, item);
    if (!place) {
        VEC_PUSH(&heap->entries, item);
        place = heap->entries.count;
    }
    settle(heap, place - 1, item);
}

void heap_remove(struct heap *heap, void *item)
{
    size_t place = *place_of(heap, item);
    if (!place)
        return;
    *place_of(heap, item) = 0;
    void *last = heap->entries.items[--heap->entries.count];
    if (last != item)
        settle(heap, place - 1, last);
}

void heap_release(struct heap *heap)
{
    VEC_RELEASE(&heap->entries);
}
