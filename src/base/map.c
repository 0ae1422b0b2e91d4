/* Open addressing with linear probing. Removal shifts later entries back, so there are no tombstones. */
#include "base/map.h"

#include <assert.h>

#include "base/text.h"

struct map_slot {
    uint64_t hash; /* of an integer key, a bijection: equal hashes mean equal keys */
    char *text;
    void *value;
};

static uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 32)) * 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9U;
    return x ^ (x >> 32);
}

uint64_t hash_bytes(const void *data, size_t size, bool ignore_case)
{
    /* Setting the case bit also merges a few punctuation marks, which is harmless in a hash. */
    const uint64_t fold = ignore_case ? 0x2020202020202020U : 0;
    const unsigned char *next = data;
    uint64_t hash = size, word = 0;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ (word | fold));
    }
    for (word = 0; size; size--)
        word = word << 8 | next[size - 1];
    return mix(hash ^ (word | fold));
}

struct key {
    uint64_t hash;
    const char *text;
    bool ignore_case;
};

static struct key text_key(const struct strmap *map, const char *text)
{
    return (struct key){hash_bytes(text, strlen(text), map->ignore_case), text, map->ignore_case};
}

/* The slot that holds the key, or the empty one where it belongs. */
static struct map_slot *probe(const struct map_table *table, struct key key)
{
    for (size_t at = key.hash;; at++) {
        struct map_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->value)
            return slot;
        if (slot->hash == key.hash &&
            (!key.text || (key.ignore_case ? text_equal_nocase : text_equal)(slot->text, key.text)))
            return slot;
    }
}

static void *next_value(const struct map_table *table, size_t *at, const char **text)
{
    while (*at < table->capacity) {
        const struct map_slot *slot = &table->slots[(*at)++];
        if (slot->value) {
            if (text)
                *text = slot->text;
            return slot->value;
        }
    }
    return NULL;
}

static void grow(struct map_table *table)
{
    struct map_table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 8;
    table->slots = xcalloc(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *probe(table, (struct key){old.slots[i].hash, old.slots[i].text, false}) = old.slots[i];
    free(old.slots);
}

static void *get(const struct map_table *table, struct key key)
{
    return table->count ? probe(table, key)->value : NULL;
}

static void *put(struct map_table *table, struct key key, void *value)
{
    assert(value);
    if (4 * (table->count + 1) > 3 * table->capacity)
        grow(table);
    struct map_slot *slot = probe(table, key);
    void *old = slot->value;
    if (!old) {
        *slot = (struct map_slot){key.hash, key.text ? xstrdup(key.text) : NULL, NULL};
        table->count++;
    }
    slot->value = value;
    return old;
}

static void *take(struct map_table *table, struct key key)
{
    struct map_slot *slot = table->count ? probe(table, key) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *old = slot->value;
    free(slot->text);
    size_t mask = table->capacity - 1, gap = (size_t)(slot - table->slots);
    for (size_t at = (gap + 1) & mask; table->slots[at].value; at = (at + 1) & mask) {
        if (((at - table->slots[at].hash) & mask) >= ((at - gap) & mask)) {
            table->slots[gap] = table->slots[at];
            gap = at;
        }
    }
    table->slots[gap] = (struct map_slot){0};
    table->count--;
    return old;
}

static void release(struct map_table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->slots[i].text);
    free(table->slots);
    *table = (struct map_table){0};
}

void *intmap_get(const struct intmap *map, uint64_t key)
{
    return get(&map->table, (struct key){.hash = mix(key)});
}

void *intmap_put(struct intmap *map, uint64_t key, void *value)
{
    return put(&map->table, (struct key){.hash = mix(key)}, value);
}

void *intmap_remove(struct intmap *map, uint64_t key)
{
    return take(&map->table, (struct key){.hash = mix(key)});
}

void *intmap_next(const struct intmap *map, size_t *at)
{
    return next_value(&map->table, at, NULL);
}

void intmap_release(struct intmap *map)
{
    release(&map->table);
}

void *strmap_get(const struct strmap *map, const char *key)
{
    return get(&map->table, text_key(map, key));
}

void *strmap_put(struct strmap *map, const char *key, void *value)
{
    return put(&map->table, text_key(map, key), value);
}

void *strmap_remove(struct strmap *map, const char *key)
{
    return take(&map->table, text_key(map, key));
}

void *strmap_next(const struct strmap *map, size_t *at, const char **key)
{
    return next_value(&map->table, at, key);
}

void strmap_release(struct strmap *map)
{
    release(&map->table);
}

void strmap_release_with_values(struct strmap *map)
{
    for (size_t i = 0; i < map->table.capacity; i++)
        free(map->table.slots[i].value);
    release(&map->table);
}
