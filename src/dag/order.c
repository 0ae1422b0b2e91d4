/* The order that dependencies put nodes in, and the cycles that leave none. */
#include "dag/storage.h"

uint32_t *dag_levels(const struct dag *dag)
{
    size_t count = dag->nodes.count, queued = 0;
    uint32_t *levels = xcalloc(count + 1, sizeof *levels);
    AUTO_FREE uint32_t *queue = xcalloc(count + 1, sizeof *queue);
    AUTO_FREE uint32_t *dependencies_met = xcalloc(count + 1, sizeof *dependencies_met);
    AUTO_FREE uint32_t *parents_met = xcalloc(dag->dependencies.count + 1, sizeof *parents_met);
    for (uint32_t node = 0; node < count; node++) {
        if (!dag_waits_for(dag, node).count) {
            levels[node] = 1;
            queue[queued++] = node;
        }
    }
    /* Levels never fall along the queue, so the parent that frees a node is its deepest. */
    for (size_t at = 0; at < queued; at++) {
        struct dag_indexes held = dag_holds_up(dag, queue[at]);
        VEC_FOREACH (index, &held) {
            const struct dag_dependency *dependency = &dag->dependencies.items[*index];
            if (++parents_met[*index] < dependency->parents.count)
                continue;
            VEC_FOREACH (child, &dependency->children) {
                if (++dependencies_met[*child] == dag_waits_for(dag, *child).count) {
                    levels[*child] = levels[queue[at]] + 1;
                    queue[queued++] = *child;
                }
            }
        }
    }
    return levels;
}

/* A node that has no level has a parent with none. "passed" counts, of each dependency, the leading parents
 * that are known to have one, so that none is looked at twice. */
static struct dag_step step_up(const struct dag *dag, const uint32_t *levels, uint32_t *passed, uint32_t node)
{
    for (const uint32_t *index = dag_waits_for(dag, node).items;; index++) {
        struct dag_indexes parents = dag->dependencies.items[*index].parents;
        for (; passed[*index] < parents.count; passed[*index]++)
            if (!levels[parents.items[passed[*index]]])
                return (struct dag_step){parents.items[passed[*index]], *index};
    }
}

bool dag_find_cycle(const struct dag *dag, struct dag_cycle *cycle)
{
    AUTO_FREE uint32_t *levels = dag_levels(dag);
    uint32_t node = 0;
    while (node < dag->nodes.count && levels[node])
        node++;
    if (node == dag->nodes.count)
        return false;

    AUTO_FREE uint32_t *passed = xcalloc(dag->dependencies.count, sizeof *passed);
    AUTO_FREE bool *visited = xcalloc(dag->nodes.count, sizeof *visited);
    for (; !visited[node]; node = step_up(dag, levels, passed, node).node)
        visited[node] = true;
    uint32_t first = node;
    do {
        struct dag_step step = step_up(dag, levels, passed, node);
        VEC_PUSH(cycle, step);
        node = step.node;
    } while (node != first);
    for (size_t i = 0, j = cycle->count - 1; i < j; i++, j--) {
        struct dag_step step = cycle->items[i];
        cycle->items[i] = cycle->items[j];
        cycle->items[j] = step;
    }
    return true;
}
