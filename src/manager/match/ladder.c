/* A treap in which each rung knows the latest stamps beneath it. */
#include "manager/match/ladder.h"

#include "base/memory.h"

static bool key_before(const struct ladder_key *a, const struct ladder_key *b)
{
    for (size_t i = 0; i < LADDER_SCORES; i++)
        if (a->scores[i] != b->scores[i])
            return a->scores[i] > b->scores[i];
    return a->id < b->id;
}

int ladder_key_compare(const struct ladder_key *a, const struct ladder_key *b)
{
    return key_before(b, a) - key_before(a, b);
}

static void include_stamps(struct rung *rung, const struct rung *child)
{
    if (!child)
        return;
    rung->latest_changed = MAX(rung->latest_changed, child->latest_changed);
    rung->latest_placed = MAX(rung->latest_placed, child->latest_placed);
}

static struct rung *summarise(struct rung *rung)
{
    rung->latest_changed = rung->changed;
    rung->latest_placed = rung->placed;
    include_stamps(rung, rung->left);
    include_stamps(rung, rung->right);
    return rung;
}

static void split(struct rung *tree, const struct ladder_key *key, struct rung **before, struct rung **after)
{
    if (!tree) {
        *before = *after = NULL;
    } else if (key_before(&tree->key, key)) {
        split(tree->right, key, &tree->right, after);
        *before = summarise(tree);
    } else {
        split(tree->left, key, before, &tree->left);
        *after = summarise(tree);
    }
}

static struct rung *join(struct rung *before, struct rung *after)
{
    if (!before || !after)
        return before ? before : after;
    if (before->weight > after->weight) {
        before->right = join(before->right, after);
        return summarise(before);
    }
    after->left = join(before, after->left);
    return summarise(after);
}

static struct rung *with(struct rung *tree, struct rung *rung)
{
    if (!tree || rung->weight > tree->weight) {
        split(tree, &rung->key, &rung->left, &rung->right);
        return summarise(rung);
    }
    struct rung **side = key_before(&rung->key, &tree->key) ? &tree->left : &tree->right;
    *side = with(*side, rung);
    include_stamps(tree, *side);
    return tree;
}

static struct rung *without(struct rung *tree, const struct rung *rung)
{
    if (tree == rung)
        return join(tree->left, tree->right);
    struct rung **side = key_before(&rung->key, &tree->key) ? &tree->left : &tree->right;
    *side = without(*side, rung);
    return summarise(tree);
}

void ladder_clear(struct ladder *ladder)
{
    struct rung *rung;
    for (size_t at = 0; (rung = intmap_next(&ladder->rungs, &at));)
        free(rung);
    intmap_release(&ladder->rungs);
    *ladder = (struct ladder){.clock = ladder->clock};
}

void ladder_put(struct ladder *ladder, const struct ladder_key *key, void *item, uint64_t changed)
{
    struct rung *rung = intmap_get(&ladder->rungs, key->id);
    if (!rung) {
        rung = NEW(struct rung);
        rung->weight = hash_bytes(&key->id, sizeof key->id, false);
        intmap_put(&ladder->rungs, key->id, rung);
    } else if (rung->changed == changed && !key_before(key, &rung->key) && !key_before(&rung->key, key)) {
        return;
    } else {
        ladder->root = without(ladder->root, rung);
    }
    rung->key = *key;
    rung->item = item;
    rung->changed = changed;
    rung->placed = ++ladder->clock;
    ladder->root = with(ladder->root, rung);
}

void ladder_remove(struct ladder *ladder, uint64_t id)
{
    struct rung *rung = intmap_remove(&ladder->rungs, id);
    if (rung)
        ladder->root = without(ladder->root, rung);
    free(rung);
}

const struct rung *ladder_get(const struct ladder *ladder, uint64_t id)
{
    return intmap_get(&ladder->rungs, id);
}

struct search {
    const struct bookmark *bookmark;
    bool (*stop)(void *item, void *context);
    void *context;
};

static bool rules_out(const struct bookmark *bookmark, uint64_t changed, uint64_t placed, bool is_passed)
{
    return changed <= bookmark->cleared || (is_passed && placed <= bookmark->frontier_clock);
}

/* "is_passed" says that the whole subtree comes before the frontier. */
static const struct rung *walk(const struct search *search, const struct rung *tree, bool is_passed)
{
    const struct bookmark *bookmark = search->bookmark;
    for (; tree && !rules_out(bookmark, tree->latest_changed, tree->latest_placed, is_passed);
         tree = tree->right) {
        bool is_root_passed = is_passed || key_before(&tree->key, &bookmark->frontier);
        const struct rung *found = walk(search, tree->left, is_root_passed);
        if (found)
            return found;
        if (!rules_out(bookmark, tree->changed, tree->placed, is_root_passed) &&
            search->stop(tree->item, search->context))
            return tree;
    }
    return NULL;
}

void *ladder_search(const struct ladder *ladder, struct bookmark *bookmark,
                    bool (*stop)(void *item, void *context), void *context)
{
    const struct rung *found = walk(&(struct search){bookmark, stop, context}, ladder->root, false);
    if (!found)
        return NULL;
    bookmark->frontier = found->key;
    bookmark->frontier_clock = ladder->clock;
    return found->item;
}
