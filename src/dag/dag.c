/* A workflow's memory, its table of names, and the ways through its graph. */
#include "dag/storage.h"

enum {
    BLOCK_BYTES = 64 * 1024
};

struct name_slot {
    uint32_t hash;
    uint32_t number; /* the node's index and 1; 0 is empty */
};

/* For each node, the dependencies that have it on one side: items[starts[node]] up to items[starts[node +
 * 1]]. */
struct memberships {
    uint32_t *starts, *items;
};

struct dag_storage {
    VEC(char *) blocks;
    char *open_block;
    size_t open_bytes; /* still free, at its start */

    /* A strmap would copy every name, and take five times the room. */
    struct name_slot *names;
    size_t name_capacity;

    struct memberships as_child, as_parent;
};

struct dag *dag_new(void)
{
    struct dag *dag = NEW(struct dag);
    dag->storage = NEW(struct dag_storage);
    dag->storage->name_capacity = 16;
    dag->storage->names = xcalloc(dag->storage->name_capacity, sizeof(struct name_slot));
    return dag;
}

void dag_free(struct dag *dag)
{
    if (!dag)
        return;
    struct dag_storage *storage = dag->storage;
    VEC_FOREACH (block, &storage->blocks)
        free(*block);
    VEC_RELEASE(&storage->blocks);
    free(storage->names);
    free(storage->as_child.starts);
    free(storage->as_child.items);
    free(storage->as_parent.starts);
    free(storage->as_parent.items);
    free(storage);
    VEC_RELEASE(&dag->nodes);
    VEC_RELEASE(&dag->dependencies);
    VEC_RELEASE(&dag->categories);
    free(dag);
}

static char *add_block(struct dag_storage *storage, size_t size)
{
    char *block = xcalloc(1, size);
    VEC_PUSH(&storage->blocks, block);
    return block;
}

void *dag_allocate(struct dag *dag, size_t size)
{
    struct dag_storage *storage = dag->storage;
    size = roundup(MAX(size, 1), sizeof(void *));
    if (size > BLOCK_BYTES / 8)
        return add_block(storage, size);
    if (size > storage->open_bytes) {
        storage->open_block = add_block(storage, BLOCK_BYTES);
        storage->open_bytes = BLOCK_BYTES;
    }
    storage->open_bytes -= size;
    return storage->open_block + storage->open_bytes;
}

void *dag_keep(struct dag *dag, const void *data, size_t size)
{
    void *copy = dag_allocate(dag, size);
    return size ? memcpy(copy, data, size) : copy;
}

const char *dag_keep_text(struct dag *dag, const char *text)
{
    return dag_keep(dag, text, strlen(text) + 1);
}

static uint32_t hash_name(const char *name)
{
    return (uint32_t)hash_bytes(name, strlen(name), false);
}

/* The slot of that name, or the empty one where it belongs. A NULL name equals none. */
static struct name_slot *find_slot(const struct dag *dag, uint32_t hash, const char *name)
{
    for (size_t at = hash;; at++) {
        struct name_slot *slot = &dag->storage->names[at & (dag->storage->name_capacity - 1)];
        if (!slot->number ||
            (name && slot->hash == hash && text_equal(dag->nodes.items[slot->number - 1].name, name)))
            return slot;
    }
}

static void grow_names(struct dag *dag)
{
    struct dag_storage *storage = dag->storage;
    AUTO_FREE struct name_slot *old = storage->names;
    size_t old_capacity = storage->name_capacity;
    storage->name_capacity *= 2;
    storage->names = xcalloc(storage->name_capacity, sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].number)
            *find_slot(dag, old[i].hash, NULL) = old[i];
}

const struct dag_node *dag_find(const struct dag *dag, const char *name)
{
    uint32_t number = find_slot(dag, hash_name(name), name)->number;
    return number ? &dag->nodes.items[number - 1] : NULL;
}

struct dag_node *dag_add_node(struct dag *dag, const char *name, enum node_kind kind)
{
    static const struct dag_description nothing = {.file = ""};
    if (2 * dag->nodes.count >= dag->storage->name_capacity)
        grow_names(dag);
    uint32_t hash = hash_name(name);
    struct name_slot *slot = find_slot(dag, hash, name);
    if (slot->number)
        return NULL;
    VEC_PUSH(&dag->nodes, (struct dag_node){.name = dag_keep_text(dag, name),
                                            .directory = "",
                                            .description = &nothing,
                                            .place.file = "",
                                            .tolerance = -1,
                                            .kind = (uint8_t)kind});
    *slot = (struct name_slot){hash, (uint32_t)dag->nodes.count};
    return &dag->nodes.items[dag->nodes.count - 1];
}

static struct memberships list_memberships(const struct dag *dag, bool of_parents)
{
    uint32_t *starts = xcalloc(dag->nodes.count + 1, sizeof *starts);
    VEC_FOREACH (dependency, &dag->dependencies) {
        struct dag_indexes side = of_parents ? dependency->parents : dependency->children;
        VEC_FOREACH (node, &side)
            starts[*node]++;
    }
    for (size_t i = 0; i < dag->nodes.count; i++)
        starts[i + 1] += starts[i];
    /* Each now holds the end of its list, which is filled backwards. */
    uint32_t *items = xcalloc((size_t)starts[dag->nodes.count] + 1, sizeof *items);
    for (size_t i = dag->dependencies.count; i-- > 0;) {
        const struct dag_dependency *dependency = &dag->dependencies.items[i];
        struct dag_indexes side = of_parents ? dependency->parents : dependency->children;
        VEC_FOREACH (node, &side)
            items[--starts[*node]] = (uint32_t)i;
    }
    return (struct memberships){starts, items};
}

void dag_finish(struct dag *dag)
{
    dag->storage->as_child = list_memberships(dag, false);
    dag->storage->as_parent = list_memberships(dag, true);
    VEC_FOREACH (node, &dag->nodes) {
        if (node->kind == NODE_FINAL)
            dag->final = node;
        if (node->kind == NODE_PROVISIONER)
            dag->provisioner = node;
    }
}

static struct dag_indexes memberships_of(const struct memberships *all, uint32_t node)
{
    return (struct dag_indexes){all->items + all->starts[node], all->starts[node + 1] - all->starts[node]};
}

struct dag_indexes dag_waits_for(const struct dag *dag, uint32_t node)
{
    return memberships_of(&dag->storage->as_child, node);
}

struct dag_indexes dag_holds_up(const struct dag *dag, uint32_t node)
{
    return memberships_of(&dag->storage->as_parent, node);
}

bool dag_print_parents(const struct dag *dag, uint32_t node, size_t limit, struct buffer *out)
{
    struct dag_indexes dependencies = dag_waits_for(dag, node);
    __attribute__((cleanup(intmap_release))) struct intmap printed = {0};
    size_t start = out->size;
    VEC_FOREACH (dependency, &dependencies) {
        VEC_FOREACH (index, &dag->dependencies.items[*dependency].parents) {
            struct dag_node *parent = &dag->nodes.items[*index];
            if (dependencies.count > 1 && intmap_put(&printed, *index, parent))
                continue;
            if (out->size > start)
                buffer_add_char(out, ',');
            buffer_add_text(out, parent->name);
            if (out->size - start > limit) {
                buffer_truncate(out, start);
                return false;
            }
        }
    }
    return true;
}

void dag_visit_vars(const struct dag_node *node, void (*visit)(const struct dag_var *var, void *context),
                    void *context)
{

    VEC(const struct dag_var *) latest_first = {0};
    struct strmap names = {.ignore_case = true};
    for (const struct dag_var_link *own = node->vars, *shared = node->shared_vars; own || shared;) {
        const struct dag_var_link **next = !shared || (own && own->serial > shared->serial) ? &own : &shared;
        if (!strmap_put(&names, (*next)->var.name, &names))
            VEC_PUSH(&latest_first, &(*next)->var);
        *next = (*next)->earlier;
    }
    while (latest_first.count)
        visit(latest_first.items[--latest_first.count], context);
    VEC_RELEASE(&latest_first);
    strmap_release(&names);
}
