/* sorter.h: keeps ads and hands them back in order. Numbers come before text, and digits within text count as
 * numbers, so that slot2 comes before slot10. Ads that compare equal stay in the order of their arrival. */
#pragma once

#include "base/vec.h"
#include "classad/reader.h"

struct sort_key {
    struct expr *expr;
    bool descending;
};

struct sort_keys {
    struct sort_key *items;
    size_t count, capacity;
};

bool sort_keys_add(struct sort_keys *keys, const char *text, bool descending, struct error *err);
void sort_keys_release(struct sort_keys *keys);

struct sorter;

/* Borrows the keys. */
struct sorter *sorter_new(const struct sort_keys *keys);
void sorter_free(struct sorter *sorter);
DEFINE_CLEANUP(struct sorter *, sorter_free)

/* A classad_visitor, whose context is the sorter. */
bool sorter_add(struct classad *ad, void *context);
/* Visits the ads in order, until the visitor stops, and forgets them all. */
void sorter_drain(struct sorter *sorter, classad_visitor *visit, void *context);
