#include "manager/match/backoff.h"

enum {
    LONGEST_DELAY_MS = 2 * 60 * 1000,
    MEMORY_MS = 5 * 60 * 1000, /* how long after a delay a new failure still counts as a repeat */
};

struct pair {
    uint64_t key, place;
    bool is_barred;
    int64_t delay_ms;
    int64_t deadline; /* to lift the bar, and after that to forget the pair */
    uint32_t heap_place;
};

/* Ids rise by one, so two that share their low half are never in use together. */
static uint64_t key_of(uint64_t place, uint64_t client)
{
    return place << 32 | (uint32_t)client;
}

static bool is_due_sooner(const void *a, const void *b)
{
    return ((const struct pair *)a)->deadline < ((const struct pair *)b)->deadline;
}

struct backoffs backoffs_empty(void)
{
    return (struct backoffs){.deadlines = HEAP_OF(struct pair, heap_place, is_due_sooner)};
}

void backoffs_release(struct backoffs *backoffs)
{
    VEC_FOREACH (pair, &backoffs->deadlines.entries)
        free(*pair);
    heap_release(&backoffs->deadlines);
    intmap_release(&backoffs->pairs);
}

static void forget(struct backoffs *backoffs, struct pair *pair)
{
    heap_remove(&backoffs->deadlines, pair);
    intmap_remove(&backoffs->pairs, pair->key);
    free(pair);
}

static struct pair *pair_of(struct backoffs *backoffs, uint64_t place, uint64_t client)
{
    struct pair *pair = intmap_get(&backoffs->pairs, key_of(place, client));
    if (!pair) {
        pair = NEW(struct pair);
        *pair = (struct pair){.key = key_of(place, client), .place = place};
        intmap_put(&backoffs->pairs, pair->key, pair);
    }
    return pair;
}

void backoffs_impose(struct backoffs *backoffs, uint64_t place, uint64_t client, int64_t until)
{
    struct pair *pair = pair_of(backoffs, place, client);
    pair->is_barred = true;
    pair->deadline = until;
    heap_update(&backoffs->deadlines, pair);
}

void backoffs_fail(struct backoffs *backoffs, uint64_t place, uint64_t client, int64_t first_ms, int64_t now)
{
    struct pair *pair = pair_of(backoffs, place, client);
    if (pair->is_barred)
        return;
    pair->is_barred = true;
    pair->delay_ms = MIN(MAX(2 * pair->delay_ms, first_ms), LONGEST_DELAY_MS);
    pair->deadline = now + pair->delay_ms;
    heap_update(&backoffs->deadlines, pair);
}

void backoffs_succeed(struct backoffs *backoffs, uint64_t place, uint64_t client)
{
    struct pair *pair = intmap_get(&backoffs->pairs, key_of(place, client));
    if (pair && pair->is_barred)
        pair->delay_ms = 0;
    else if (pair)
        forget(backoffs, pair);
}

bool backoffs_bar(const struct backoffs *backoffs, uint64_t place, uint64_t client)
{
    const struct pair *pair = intmap_get(&backoffs->pairs, key_of(place, client));
    return pair && pair->is_barred;
}

uint64_t backoffs_lift(struct backoffs *backoffs, int64_t now)
{
    for (struct pair *pair; (pair = heap_first(&backoffs->deadlines)) && pair->deadline <= now;) {
        if (pair->is_barred) {
            pair->is_barred = false;
            pair->deadline = now + MEMORY_MS;
            heap_update(&backoffs->deadlines, pair);
            return pair->place;
        }
        forget(backoffs, pair);
    }
    return 0;
}

int64_t backoffs_next_at(const struct backoffs *backoffs)
{
    const struct pair *pair = heap_first(&backoffs->deadlines);
    return pair ? pair->deadline : INT64_MAX;
}
