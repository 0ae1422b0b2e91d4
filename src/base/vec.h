/* vec.h: a growable array of any type. A zeroed one is empty. */
#pragma once

#include "base/memory.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* The arguments are the value, so that a compound literal needs no extra parentheses. */
#define VEC_PUSH(vec, ...)                                                                     \
    do {                                                                                       \
        if ((vec)->count == (vec)->capacity) {                                                 \
            (vec)->capacity = (vec)->capacity ? 2 * (vec)->capacity : 4;                       \
            (vec)->items = xreallocarray((vec)->items, (vec)->capacity, sizeof *(vec)->items); \
        }                                                                                      \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                            \
        (vec)->count++;                                                                        \
    } while (0)

/* "item" points at each element in turn. The body must not add or remove any. */
#define VEC_FOREACH(item, vec) \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Fills the gap with the last element. */
#define VEC_SWAP_REMOVE(vec, index) ((vec)->items[index] = (vec)->items[(vec)->count - 1], (vec)->count--)

#define VEC_RELEASE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
