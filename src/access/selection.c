#include "access/selection.h"

void selection_add_cluster(struct selection *selection, int32_t cluster)
{
    VEC_PUSH(&selection->ranges, (struct job_range){job_id_key((struct job_id){cluster, 0}),
                                                    job_id_key((struct job_id){cluster, INT32_MAX})});
}

static int compare_ranges(const void *a, const void *b)
{
    const struct job_range *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

static void merge_ranges(struct selection *selection)
{
    struct job_range *ranges = selection->ranges.items;
    if (!ranges)
        return;
    qsort(ranges, selection->ranges.count, sizeof *ranges, compare_ranges);
    size_t last = 0;
    VEC_FOREACH (range, &selection->ranges) {
        if (range->first <= ranges[last].last)
            ranges[last].last = MAX(ranges[last].last, range->last);
        else
            ranges[++last] = *range;
    }
    selection->ranges.count = last + 1;
}

struct selection selection_parse(const char *targets)
{
    struct selection selection = {0};
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, targets, " ");
    VEC_FOREACH (word, &words) {
        struct job_id id;
        if (!job_id_parse(*word, &id))
            VEC_PUSH(&selection.owners, xstrndup(*word, strcspn(*word, "@")));
        else if (id.proc < 0)
            selection_add_cluster(&selection, id.cluster);
        else
            VEC_PUSH(&selection.ranges, (struct job_range){job_id_key(id), job_id_key(id)});
    }
    merge_ranges(&selection);
    return selection;
}

void selection_release(struct selection *selection)
{
    VEC_RELEASE(&selection->ranges);
    strings_release(&selection->owners);
}

bool selection_is_everything(const struct selection *selection)
{
    return !selection->ranges.count && !selection->owners.count;
}

const struct job_range *selection_range_from(const struct selection *selection, uint64_t key)
{
    size_t low = 0, high = selection->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (selection->ranges.items[middle].last < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < selection->ranges.count ? &selection->ranges.items[low] : NULL;
}

bool selection_has(const struct selection *selection, uint64_t key, const char *owner)
{
    const struct job_range *range = selection_range_from(selection, key);
    return (range && range->first <= key) || selection_is_everything(selection) ||
           strings_contain(&selection->owners, owner);
}

bool selection_has_cluster(const struct selection *selection, int32_t cluster, const char *owner)
{
    return selection_has(selection, job_id_key((struct job_id){cluster, INT32_MAX}), owner);
}
