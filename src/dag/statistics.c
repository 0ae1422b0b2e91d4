/* Counts of a workflow's nodes, edges and levels. */
#include "dag/statistics.h"

#include "dag/storage.h"

/* The copy borrows the original's lists of parents and children. */
static struct dag *copy_with_join_nodes(const struct dag *dag)
{
    struct dag *copy = dag_new();
    VEC_FOREACH (node, &dag->nodes)
        VEC_PUSH(&copy->nodes, *node);
    VEC_FOREACH (dependency, &dag->dependencies) {
        struct dag_indexes parents = dependency->parents;
        if (parents.count > 1 && dependency->children.count > 1) {
            uint32_t index = (uint32_t)copy->nodes.count;
            struct dag_indexes join = {dag_keep(copy, &index, sizeof index), 1};
            VEC_PUSH(&copy->nodes, (struct dag_node){.kind = NODE_JOB});
            VEC_PUSH(&copy->dependencies, (struct dag_dependency){.parents = parents, .children = join});
            parents = join;
        }
        VEC_PUSH(&copy->dependencies,
                 (struct dag_dependency){.parents = parents, .children = dependency->children});
    }
    dag_finish(copy);
    return copy;
}

static void set_count(struct classad *ad, attr_id attr, size_t count)
{
    if (count)
        classad_set_int(ad, attr, (int64_t)count);
}

static void add_levels(const struct dag *dag, struct classad *ad)
{
    AUTO_FREE uint32_t *levels = dag_levels(dag);
    AUTO_FREE uint32_t *widths = xcalloc(dag->nodes.count + 1, sizeof *widths);
    uint32_t height = 0, widest = 0;
    for (size_t i = 0; i < dag->nodes.count; i++) {
        widths[levels[i]] += dag_is_ordinary(&dag->nodes.items[i]);
        widest = MAX(widest, widths[levels[i]]);
        height = MAX(height, levels[i]);
    }
    if (widths[0] || !widest)
        return;
    AUTO_BUFFER struct buffer list = {0};
    for (uint32_t level = 1; level <= height; level++)
        buffer_printf(&list, "%c%u", level == 1 ? '{' : ',', widths[level]);
    buffer_add_char(&list, '}');
    struct error ignored;
    (void)classad_set_parsed(ad, ATTR("WidthByDepth"), buffer_text(&list), &ignored);
    set_count(ad, ATTR("GraphHeight"), height);
    set_count(ad, ATTR("GraphWidth"), widest);
}

void dag_add_statistics(const struct dag *dag, bool counts_join_nodes, struct classad *ad)
{
    size_t of_kind[NODE_PROVISIONER + 1] = {0}, edges = 0;
    VEC_FOREACH (node, &dag->nodes)
        of_kind[node->kind]++;
    set_count(ad, ATTR("NumNodes"), of_kind[NODE_JOB]);
    set_count(ad, ATTR("NumSubDAGs"), of_kind[NODE_SUBDAG]);
    set_count(ad, ATTR("NumServiceNodes"), of_kind[NODE_SERVICE]);
    set_count(ad, ATTR("NumSplices"), dag->splice_count);
    if (dag->final)
        classad_set_string(ad, ATTR("FinalNode"), dag->final->name);
    if (dag->provisioner)
        classad_set_string(ad, ATTR("ProvisionerNode"), dag->provisioner->name);

    CLEANUP(dag_free) struct dag *joined = counts_join_nodes ? copy_with_join_nodes(dag) : NULL;
    const struct dag *graph = joined ? joined : dag;
    VEC_FOREACH (dependency, &graph->dependencies)
        edges += dependency->parents.count * dependency->children.count;
    classad_set_int(ad, ATTR("TotalNodes"), (int64_t)graph->nodes.count);
    set_count(ad, ATTR("NumJoinNodes"), graph->nodes.count - dag->nodes.count);
    set_count(ad, ATTR("NumArcs"), edges);
    add_levels(graph, ad);
}
