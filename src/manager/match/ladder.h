/* ladder.h: slots in order of preference, for any number of searchers that each want the best one that suits
 * them. A searcher keeps a bookmark of constant size, and with it steps over the slots that it has turned
 * down before, in logarithmic time, unless they have changed or moved since. A zeroed ladder is empty. */
#pragma once

#include "base/map.h"

enum {
    LADDER_SCORES = 4
};

/* Higher scores come first, the first score deciding; then lower ids. */
struct ladder_key {
    double scores[LADDER_SCORES];
    uint64_t id;
};

/* Negative if "a" comes first. */
int ladder_key_compare(const struct ladder_key *a, const struct ladder_key *b);

struct rung {
    struct ladder_key key;
    void *item;
    uint64_t changed; /* the owner's stamp of the item's contents */
    uint64_t placed;  /* on the ladder's clock */

    struct rung *left, *right;
    uint64_t weight;
    uint64_t latest_changed, latest_placed; /* in this subtree */
};

struct ladder {
    struct rung *root;
    struct intmap rungs; /* by id */
    uint64_t clock;
};

/* What a searcher knows. A zeroed one knows nothing. */
struct bookmark {
    uint64_t cleared;           /* no item that changed at or before this stamp suits it */
    struct ladder_key frontier; /* nor does one that comes before this key, */
    uint64_t frontier_clock;    /* if it was placed by this time */
};

/* Afterwards the ladder is empty, and bookmarks into it are still valid. */
void ladder_clear(struct ladder *ladder);

/* Adds the item with the key's id, or moves it. */
void ladder_put(struct ladder *ladder, const struct ladder_key *key, void *item, uint64_t changed);
void ladder_remove(struct ladder *ladder, uint64_t id);
const struct rung *ladder_get(const struct ladder *ladder, uint64_t id);

/* Offers, in order, each item that the bookmark does not rule out, until "stop" is true of one. Returns that
 * one, and moves the frontier to it; or NULL. */
void *ladder_search(const struct ladder *ladder, struct bookmark *bookmark,
                    bool (*stop)(void *item, void *context), void *context);
