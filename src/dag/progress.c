#include "dag/progress.h"

struct dependency_progress {
    uint32_t unfinished; /* parents */
    bool is_broken;
};

struct node_stack {
    uint32_t *items;
    size_t count, capacity;
};

static bool is_counted(const struct dag_node *node)
{
    return node->kind != NODE_SERVICE;
}

static void change(struct dag_progress *progress, uint32_t node, enum node_state state)
{
    enum node_state before = progress->nodes[node].state;
    progress->nodes[node].state = (uint8_t)state;
    if (is_counted(&progress->dag->nodes.items[node])) {
        progress->in_state[before]--;
        progress->in_state[state]++;
    }
    if (progress->on_change)
        progress->on_change(progress->context, node, before);
}

static void meet(struct dag_progress *progress, uint32_t dependency)
{
    if (--progress->dependencies[dependency].unfinished)
        return;
    VEC_FOREACH (child, &progress->dag->dependencies.items[dependency].children)
        if (!--progress->nodes[*child].unmet && progress->nodes[*child].state == NODE_UNREADY)
            change(progress, *child, NODE_READY);
}

static void give_up(struct dag_progress *progress, uint32_t dependency, struct node_stack *futile)
{
    if (progress->dependencies[dependency].is_broken)
        return;
    progress->dependencies[dependency].is_broken = true;
    VEC_FOREACH (child, &progress->dag->dependencies.items[dependency].children) {
        if (progress->nodes[*child].state == NODE_UNREADY) {
            change(progress, *child, NODE_FUTILE);
            VEC_PUSH(futile, *child);
        }
    }
}

static void tell_children(struct dag_progress *progress, uint32_t node, struct node_stack *futile)
{
    const struct node_progress *parent = &progress->nodes[node];
    struct dag_indexes held_up = dag_holds_up(progress->dag, node);
    VEC_FOREACH (index, &held_up) {
        bool has_run = parent->state == NODE_FAILED && !parent->was_stopped;
        if (parent->state == NODE_DONE || (has_run && progress->dag->dependencies.items[*index].is_weak))
            meet(progress, *index);
        else
            give_up(progress, *index, futile);
    }
}

void dag_progress_set(struct dag_progress *progress, uint32_t node, enum node_state state)
{
    if (node_state_is_final(progress->nodes[node].state))
        return;
    change(progress, node, state);
    if (!node_state_is_final(state))
        return;
    struct node_stack futile = {0};
    tell_children(progress, node, &futile);
    while (futile.count)
        tell_children(progress, futile.items[--futile.count], &futile);
    VEC_RELEASE(&futile);
}

bool dag_progress_is_excused(const struct dag_progress *progress, uint32_t node)
{
    struct dag_indexes held_up = dag_holds_up(progress->dag, node);
    VEC_FOREACH (index, &held_up)
        if (!progress->dag->dependencies.items[*index].is_weak)
            return false;
    return held_up.count && progress->nodes[node].state == NODE_FAILED && !progress->nodes[node].was_stopped;
}

int64_t dag_progress_failures_for(const struct dag_progress *progress, uint32_t node)
{
    const struct dag *dag = progress->dag;
    int64_t count = progress->in_state[NODE_FAILED];
    for (size_t i = 0; dag->nodes.items[node].kind == NODE_FINAL && i < dag->nodes.count; i++)
        count -= progress->nodes[i].was_stopped && is_counted(&dag->nodes.items[i]);
    return count;
}

struct dag_progress *dag_progress_new(const struct dag *dag)
{
    struct dag_progress *progress = NEW(struct dag_progress);
    progress->dag = dag;
    progress->nodes = xcalloc(dag->nodes.count + 1, sizeof *progress->nodes);
    progress->dependencies = xcalloc(dag->dependencies.count + 1, sizeof *progress->dependencies);
    for (size_t i = 0; i < dag->dependencies.count; i++)
        progress->dependencies[i].unfinished = (uint32_t)dag->dependencies.items[i].parents.count;
    for (uint32_t i = 0; i < dag->nodes.count; i++) {
        progress->nodes[i] = (struct node_progress){
            .failed_proc = -1, .pre_value = -1, .unmet = (uint32_t)dag_waits_for(dag, i).count};
        progress->total += is_counted(&dag->nodes.items[i]);
    }
    progress->in_state[NODE_UNREADY] = progress->total;
    for (uint32_t i = 0; i < dag->nodes.count; i++) {
        const struct dag_node *node = &dag->nodes.items[i];
        if (node->is_done)
            dag_progress_set(progress, i, NODE_DONE);
        else if (!progress->nodes[i].unmet && node->kind != NODE_FINAL)
            dag_progress_set(progress, i, NODE_READY);
    }
    return progress;
}

void dag_progress_free(struct dag_progress *progress)
{
    if (!progress)
        return;
    for (size_t i = 0; i < progress->dag->nodes.count; i++) {
        free(progress->nodes[i].jobs);
        free(progress->nodes[i].failure);
    }
    free(progress->nodes);
    free(progress->dependencies);
    intmap_release(&progress->by_cluster);
    free(progress);
}
