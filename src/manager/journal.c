#include "manager/journal.h"

#include <assert.h>

uint64_t journal_add(struct journal *journal, void *item)
{
    VEC_PUSH(&journal->entries, (struct journal_entry){++journal->last_stamp, item});
    journal->count++;
    return journal->last_stamp;
}

size_t journal_after(const struct journal *journal, uint64_t stamp)
{
    size_t low = 0, high = journal->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (journal->entries.items[middle].stamp <= stamp)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void close_gaps(struct journal *journal)
{
    size_t kept = 0;
    VEC_FOREACH (entry, &journal->entries)
        if (entry->item)
            journal->entries.items[kept++] = *entry;
    journal->entries.count = kept;
}

void journal_remove(struct journal *journal, uint64_t *stamp)
{
    if (!*stamp)
        return;
    struct journal_entry *entry = &journal->entries.items[journal_after(journal, *stamp - 1)];
    assert(entry->stamp == *stamp && entry->item);
    entry->item = NULL;
    *stamp = 0;
    if (2 * --journal->count < journal->entries.count)
        close_gaps(journal);
}

void journal_release(struct journal *journal)
{
    VEC_RELEASE(&journal->entries);
}
