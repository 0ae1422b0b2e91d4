/* A workflow's shape as bytes: the nodes, each a name and flags, and then the dependencies. */
#include "dag/storage.h"

enum {
    FLAG_NOOP = 1,
    FLAG_DONE = 2,
    KIND_SHIFT = 2
};

/* Neighbours are often named together, so each index is stored as its distance from the one before. */
static void encode_side(struct dag_indexes side, int64_t *previous, struct buffer *out)
{
    pack_uint(out, side.count);
    VEC_FOREACH (index, &side) {
        pack_int(out, *index - *previous);
        *previous = *index;
    }
}

void dag_encode_shape(const struct dag *dag, struct buffer *out)
{
    pack_uint(out, dag->nodes.count);
    VEC_FOREACH (node, &dag->nodes) {
        pack_text(out, node->name);
        pack_uint(out, (uint64_t)node->kind << KIND_SHIFT | (node->is_noop ? FLAG_NOOP : 0) |
                           (node->is_done ? FLAG_DONE : 0));
    }
    int64_t previous = 0;
    pack_uint(out, dag->dependencies.count);
    VEC_FOREACH (dependency, &dag->dependencies) {
        pack_uint(out, dependency->is_weak);
        encode_side(dependency->parents, &previous, out);
        encode_side(dependency->children, &previous, out);
    }
}

struct decoder {
    struct unpacker in;
    struct dag *dag;
    int64_t previous;
    size_t ends;
    uint32_t *named_by; /* for each node, the number of the last dependency that named it */
};

/* Every item takes at least a byte, which bounds what a false count can make us allocate. */
static size_t decode_count(struct unpacker *in, size_t most)
{
    uint64_t count = unpack_uint(in);
    if (count > most || count > (size_t)(in->end - in->next))
        unpacker_fail(in);
    return in->failed ? 0 : count;
}

static bool decode_nodes(struct decoder *decoder)
{
    bool has_kind[NODE_PROVISIONER + 1] = {0};
    for (size_t left = decode_count(&decoder->in, DAG_MAX_NODES); left; left--) {
        const char *name = unpack_text(&decoder->in);
        uint64_t flags = unpack_uint(&decoder->in), kind = flags >> KIND_SHIFT;
        if (!*name || strlen(name) > DAG_MAX_NAME_BYTES || kind >= COUNT_OF(has_kind) ||
            (has_kind[kind] && (kind == NODE_FINAL || kind == NODE_PROVISIONER)))
            return false;
        has_kind[kind] = true;
        struct dag_node *node = dag_add_node(decoder->dag, name, (enum node_kind)kind);
        if (!node)
            return false;
        node->is_noop = flags & FLAG_NOOP;
        node->is_done = flags & FLAG_DONE;
    }
    return true;
}

static bool decode_side(struct decoder *decoder, struct dag_indexes *side)
{
    struct dag *dag = decoder->dag;
    size_t count = decode_count(&decoder->in, DAG_MAX_ENDS - decoder->ends);
    uint32_t *items = dag_allocate(dag, count * sizeof *items),
             number = (uint32_t)dag->dependencies.count + 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t index = (uint64_t)decoder->previous + (uint64_t)unpack_int(&decoder->in);
        if (index >= dag->nodes.count || !dag_is_ordinary(&dag->nodes.items[index]) ||
            decoder->named_by[index] == number)
            return false;
        decoder->named_by[index] = number;
        decoder->previous = items[i] = (uint32_t)index;
    }
    decoder->ends += count;
    *side = (struct dag_indexes){items, count};
    return count > 0;
}

static bool decode_dependencies(struct decoder *decoder)
{
    AUTO_FREE uint32_t *named_by = xcalloc(decoder->dag->nodes.count + 1, sizeof *named_by);
    decoder->named_by = named_by;
    for (size_t left = decode_count(&decoder->in, DAG_MAX_ENDS); left; left--) {
        struct dag_dependency dependency = {.is_weak = unpack_uint(&decoder->in)};
        if (!decode_side(decoder, &dependency.parents) || !decode_side(decoder, &dependency.children))
            return false;
        VEC_PUSH(&decoder->dag->dependencies, dependency);
    }
    return true;
}

struct dag *dag_decode_shape(struct bytes shape, struct error *err)
{
    CLEANUP(dag_free) struct dag *dag = dag_new();
    struct decoder decoder = {.in = unpacker_of(shape), .dag = dag};
    if (decode_nodes(&decoder) && decode_dependencies(&decoder) && !decoder.in.failed) {
        dag_finish(dag);
        struct dag_cycle cycle = {0};
        if (!dag_find_cycle(dag, &cycle))
            return TAKE(dag);
        VEC_RELEASE(&cycle);
    }
    error_fill(err, ERROR_INVALID, "the shape of the DAG is damaged");
    return NULL;
}
