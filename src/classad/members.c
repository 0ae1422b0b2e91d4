/* The ads of a listing use the same few hundred names over and over. So each thread keeps the names that it
 * has printed in order, and sorts an ad by looking up their places, without comparing any text. */
#include "classad/members.h"

#include "classad/lexer.h"
#include "classad/thread_cache.h"

enum {
    RANKED_KEYS = 4096, /* an ad with a later name is sorted by comparison */
    WORD_BITS = 64,
};

struct ranking {
    size_t count;
    uint16_t keys[RANKED_KEYS];   /* in order */
    uint16_t places[RANKED_KEYS]; /* by key, counting from 1 */
};

static int compare_names(struct bytes a, struct bytes b, enum member_order order)
{
    return order == ORDER_BY_LENGTH && a.size != b.size ? (int)a.size - (int)b.size
                                                        : strcasecmp(a.data, b.data);
}

static int compare_members(const void *a, const void *b, void *order)
{
    return compare_names(((const struct member *)a)->name, ((const struct member *)b)->name,
                         *(const enum member_order *)order);
}

static void rank(struct ranking *ranking, uint32_t key, enum member_order order)
{
    struct bytes name = attr_bytes(key);
    size_t low = 0, high = ranking->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_names(attr_bytes(ranking->keys[middle]), name, order) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t place = ranking->count++; place > low; place--) {
        ranking->keys[place] = ranking->keys[place - 1];
        ranking->places[ranking->keys[place]]++;
    }
    ranking->keys[low] = (uint16_t)key;
    ranking->places[key] = (uint16_t)(low + 1);
}

/* A definition, with its name as the caller spells it. */
struct selected {
    const struct definition *definition;
    attr_id name;
};

static inline void fill(struct member *member, struct selected selected)
{
    member->name = attr_bytes(selected.name);
    member->has_plain_name = is_plain_attr(selected.name);
    member->node = definition_node(selected.definition);
}

static void sort_by_places(const struct selected *selected, struct members *members, enum member_order order)
{
    struct ranking **kept = &thread_cache()->rankings[order];
    if (!*kept)
        *kept = NEW(struct ranking);
    struct ranking *ranking = *kept;
    for (size_t i = 0; i < members->count; i++)
        if (!ranking->places[attr_key(selected[i].name)])
            rank(ranking, attr_key(selected[i].name), order);

    uint64_t taken[RANKED_KEYS / WORD_BITS] = {0};
    uint16_t holders[RANKED_KEYS];
    for (size_t i = 0; i < members->count; i++) {
        size_t place = ranking->places[attr_key(selected[i].name)] - 1U;
        taken[place / WORD_BITS] |= (uint64_t)1 << place % WORD_BITS;
        holders[place] = (uint16_t)i;
    }
    members->count = 0;
    for (size_t word = 0; word * WORD_BITS < ranking->count; word++) {
        for (uint64_t bits = taken[word]; bits; bits &= bits - 1) {
            size_t place = word * WORD_BITS + (size_t)__builtin_ctzll(bits);
            fill(&members->items[members->count++], selected[holders[place]]);
        }
    }
}

struct members members_of(const struct classad *ad, const struct attr_set *only, enum member_order order)
{
    size_t most = only ? only->count : 0;
    for (const struct classad *level = ad; level && !only; level = level->parent)
        most += level->count;
    if (!most)
        return (struct members){0};
    AUTO_FREE struct selected *selected = xreallocarray(NULL, most, sizeof *selected);
    struct members members = {.items = xreallocarray(NULL, most, sizeof *members.items)};
    uint32_t last_key = 0;
    struct selected next = {0};
    for (size_t at = 0; (next.definition = classad_next_selected(ad, only, &at, &next.name));) {
        selected[members.count++] = next;
        last_key = MAX(last_key, attr_key(next.name));
    }
    if (last_key < RANKED_KEYS) {
        sort_by_places(selected, &members, order);
        return members;
    }
    for (size_t i = 0; i < members.count; i++)
        fill(&members.items[i], selected[i]);
    qsort_r(members.items, members.count, sizeof *members.items, compare_members, &order);
    return members;
}

void members_release(struct members *members)
{
    free(members->items);
}
