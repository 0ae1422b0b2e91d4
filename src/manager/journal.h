/* journal.h: items in the order in which they were added, read from any point however much has changed since.
 *
 * Each addition gets a higher stamp than the last. A reader remembers only a stamp, so it needs no notice
 * when items leave. A zeroed journal is empty.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct journal_entry {
    uint64_t stamp;
    void *item; /* NULL once removed */
};

struct journal {
    VEC(struct journal_entry) entries;
    size_t count; /* of the items still there */
    uint64_t last_stamp;
};

/* Returns the item's stamp, which is never 0. */
uint64_t journal_add(struct journal *journal, void *item);
/* Sets the stamp to 0, and does nothing if it is 0 already. */
void journal_remove(struct journal *journal, uint64_t *stamp);

/* The position of what came after the stamp, for journal_next. It is good until the journal changes. */
size_t journal_after(const struct journal *journal, uint64_t stamp);

static inline void *journal_next(const struct journal *journal, size_t *at)
{
    void *item = NULL;
    while (!item && *at < journal->entries.count)
        item = journal->entries.items[(*at)++].item;
    return item;
}

void journal_release(struct journal *journal);
