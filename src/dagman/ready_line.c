#include "dagman/ready_line.h"

#include "base/heap.h"

struct entry {
    int64_t priority, order, due;
    uint32_t place, failures;
};

struct category {
    struct heap parked;
    int64_t queued;
};

struct ready_line {
    const struct dag *dag;
    struct entry *entries; /* by node */
    struct category *categories;
    struct heap ready, delayed;
    int64_t added;
};

static bool goes_before(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return left->priority != right->priority ? left->priority > right->priority : left->order < right->order;
}

static bool is_due_before(const void *a, const void *b)
{
    return ((const struct entry *)a)->due < ((const struct entry *)b)->due;
}

struct ready_line *ready_line_new(const struct dag *dag)
{
    struct ready_line *line = NEW(struct ready_line);
    line->dag = dag;
    line->entries = xcalloc(dag->nodes.count + 1, sizeof *line->entries);
    line->categories = xcalloc(dag->categories.count + 1, sizeof *line->categories);
    for (size_t i = 0; i < dag->categories.count; i++)
        line->categories[i].parked = HEAP_OF(struct entry, place, goes_before);
    line->ready = HEAP_OF(struct entry, place, goes_before);
    line->delayed = HEAP_OF(struct entry, place, is_due_before);
    return line;
}

static void empty(struct heap *heap)
{
    VEC_FOREACH (entry, &heap->entries)
        ((struct entry *)*entry)->place = 0;
    heap_release(heap);
}

void ready_line_clear(struct ready_line *line)
{
    for (size_t i = 0; i < line->dag->categories.count; i++)
        empty(&line->categories[i].parked);
    empty(&line->ready);
    empty(&line->delayed);
}

void ready_line_free(struct ready_line *line)
{
    if (!line)
        return;
    ready_line_clear(line);
    free(line->categories);
    free(line->entries);
    free(line);
}

void ready_line_add(struct ready_line *line, uint32_t node, bool goes_first)
{
    const struct dag_node *described = &line->dag->nodes.items[node];
    line->added++;
    line->entries[node] =
        (struct entry){.priority = described->kind == NODE_SERVICE ? INT64_MAX : described->priority,
                       .order = goes_first ? -line->added : line->added};
    heap_update(&line->ready, &line->entries[node]);
}

void ready_line_put_back(struct ready_line *line, uint32_t node, int64_t due)
{
    line->entries[node].due = due;
    heap_update(&line->delayed, &line->entries[node]);
}

int64_t ready_line_count_failure(struct ready_line *line, uint32_t node)
{
    return ++line->entries[node].failures;
}

static void move_first(struct heap *from, struct heap *to)
{
    struct entry *entry = heap_first(from);
    if (!entry)
        return;
    heap_remove(from, entry);
    heap_update(to, entry);
}

bool ready_line_take(struct ready_line *line, int64_t now, uint32_t *node)
{
    struct entry *entry = NULL;
    while ((entry = heap_first(&line->delayed)) && entry->due <= now)
        move_first(&line->delayed, &line->ready);
    while ((entry = heap_first(&line->ready))) {
        *node = (uint32_t)(entry - line->entries);
        const struct dag_category *limit = line->dag->nodes.items[*node].category;
        struct category *category = limit ? &line->categories[limit->index] : NULL;
        if (limit && limit->max_nodes >= 0 && category->queued >= limit->max_nodes) {
            move_first(&line->ready, &category->parked);
            continue;
        }
        heap_remove(&line->ready, entry);
        if (limit)
            move_first(&category->parked, &line->ready); /* this one may never take up its room */
        return true;
    }
    return false;
}

void ready_line_count_queued(struct ready_line *line, uint32_t node, int change)
{
    const struct dag_category *limit = line->dag->nodes.items[node].category;
    if (!limit)
        return;
    line->categories[limit->index].queued += change;
    if (change < 0)
        move_first(&line->categories[limit->index].parked, &line->ready);
}

int64_t ready_line_due(const struct ready_line *line)
{
    const struct entry *delayed = heap_first(&line->delayed);
    return heap_first(&line->ready) ? 0 : delayed ? delayed->due : INT64_MAX;
}
