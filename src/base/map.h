/* map.h: hash tables from integers or strings to pointers. A zeroed one is empty.
 *
 * Values are borrowed and never NULL. String keys are copied. To visit every value, in no fixed order:
 *     for (size_t at = 0; (value = intmap_next(&map, &at));)
 * The table must not change during a visit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_table {
    struct map_slot *slots;
    size_t count, capacity;
};

struct intmap {
    struct map_table table;
};

void *intmap_get(const struct intmap *map, uint64_t key);
/* Both return the value that the key had, or NULL. */
void *intmap_put(struct intmap *map, uint64_t key, void *value);
void *intmap_remove(struct intmap *map, uint64_t key);
void *intmap_next(const struct intmap *map, size_t *at);
void intmap_release(struct intmap *map);

struct strmap {
    struct map_table table;
    bool ignore_case; /* set it before the first use */
};

void *strmap_get(const struct strmap *map, const char *key);
void *strmap_put(struct strmap *map, const char *key, void *value);
void *strmap_remove(struct strmap *map, const char *key);
/* "key" may be NULL. */
void *strmap_next(const struct strmap *map, size_t *at, const char **key);
void strmap_release(struct strmap *map);
/* For a map that owns its values, each of which is one allocation. */
void strmap_release_with_values(struct strmap *map);

#define MAP_COUNT(map) ((map)->table.count)

uint64_t hash_bytes(const void *data, size_t size, bool ignore_case);
