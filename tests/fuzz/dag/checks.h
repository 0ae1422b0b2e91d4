/* checks.h: what holds of every DAG, however it was made. */
#pragma once

#include <assert.h>

#include "dag/dag.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void check_graph(const struct dag *dag)
{
    AUTO_FREE uint32_t *levels = dag_levels(dag);
    VEC_FOREACH (node, &dag->nodes)
        assert(dag_find(dag, node->name) == node && levels[dag_index(dag, node)]);
    VEC_FOREACH (dependency, &dag->dependencies) {
        uint32_t deepest = 0;
        VEC_FOREACH (parent, &dependency->parents)
            deepest = MAX(deepest, levels[*parent]);
        VEC_FOREACH (child, &dependency->children)
            assert(levels[*child] > deepest);
    }

    AUTO_BUFFER struct buffer shape = {0};
    AUTO_BUFFER struct buffer again = {0};
    struct error err;
    dag_encode_shape(dag, &shape);
    CLEANUP(dag_free) struct dag *copy = dag_decode_shape(buffer_bytes(&shape), &err);
    assert(copy);
    dag_encode_shape(copy, &again);
    assert(shape.size == again.size && memcmp(shape.data, again.data, shape.size) == 0);
}
