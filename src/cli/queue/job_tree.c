#include "cli/queue/job_tree.h"

#include "base/map.h"
#include "base/vec.h"

enum {
    DEEPEST_INDENT = 32
};

struct node {
    struct classad *job;
    int depth;
    struct node *parent, *first_child, *last_child, *next;
};

struct job_tree {
    struct node root;
    VEC(struct node *) nodes;
    struct intmap by_cluster;
};

struct job_tree *job_tree_new(void)
{
    struct job_tree *tree = NEW(struct job_tree);
    tree->root.depth = -1;
    return tree;
}

void job_tree_free(struct job_tree *tree)
{
    if (!tree)
        return;
    VEC_FOREACH (node, &tree->nodes) {
        classad_unref((*node)->job);
        free(*node);
    }
    VEC_RELEASE(&tree->nodes);
    intmap_release(&tree->by_cluster);
    free(tree);
}

bool job_tree_add(struct classad *job, void *context)
{
    struct job_tree *tree = context;
    int64_t dag = classad_get_int(job, ATTR("DAGManJobId"), 0);
    struct node *parent = dag ? intmap_get(&tree->by_cluster, (uint64_t)dag) : NULL;
    if (!parent)
        parent = &tree->root;
    struct node *node = NEW(struct node);
    *node = (struct node){classad_ref(job), MIN(parent->depth + 1, DEEPEST_INDENT), .parent = parent};
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = node;
    parent->last_child = node;
    VEC_PUSH(&tree->nodes, node);
    (void)intmap_put(&tree->by_cluster, (uint64_t)classad_get_int(job, ATTR("ClusterId"), 0), node);

    const char *name = classad_get_string(job, ATTR("DAGNodeName"), NULL);
    if (dag && name) {
        AUTO_FREE char *label = xasprintf("%*s|-%s", node->depth, "", name);
        classad_set_string(job, ATTR("TreeLabel"), label);
    }
    return true;
}

static const struct node *node_after(const struct node *node)
{
    if (node->first_child)
        return node->first_child;
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

void job_tree_visit(struct job_tree *tree, classad_visitor *visit, void *context)
{
    const struct node *node = tree->root.first_child;
    while (node && visit(node->job, context))
        node = node_after(node);
}
