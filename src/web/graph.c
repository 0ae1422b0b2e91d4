/* graph.c: a DAG's nodes and edges, from the records that its access point keeps. */
#include "client/workflow.h"
#include "dag/records.h"
#include "web/routes.h"

enum {
    USUAL_NODES = 2000,
    MOST_NODES = 20000,
    EDGES_PER_NODE = 10, /* of the limit, since one line may join every node to every other */
};

static const char *const state_words[NODE_STATE_COUNT] = {
    [NODE_UNREADY] = "waiting",     [NODE_READY] = "ready",  [NODE_PRERUN] = "pre",
    [NODE_SUBMITTED] = "submitted", [NODE_POSTRUN] = "post", [NODE_DONE] = "done",
    [NODE_FAILED] = "failed",       [NODE_FUTILE] = "futile"};

static void list_nodes(const struct dag_progress *progress, size_t limit, json_t *answer)
{
    int64_t in_state[NODE_STATE_COUNT] = {0};
    json_t *nodes = put_array(answer, "nodes"), *counts = put_object(answer, "counts");
    for (size_t i = 0; i < progress->dag->nodes.count; i++) {
        const struct node_progress *of = &progress->nodes[i];
        in_state[of->state]++;
        if (i >= limit)
            continue;
        json_t *node = append_object(nodes);
        put_text(node, "name", progress->dag->nodes.items[i].name);
        put_text(node, "state", state_words[of->state]);
        if (of->cluster > 0)
            put_int(node, "cluster", of->cluster);
        put_int(node, "retries", of->retry);
    }
    for (size_t state = 0; state < NODE_STATE_COUNT; state++)
        put_int(counts, state_words[state], in_state[state]);
}

/* Returns whether all those between the nodes shown had room. */
static bool list_edges(const struct dag *dag, size_t limit, json_t *edges)
{
    VEC_FOREACH (dependency, &dag->dependencies) {
        for (size_t p = 0; p < dependency->parents.count; p++) {
            uint32_t parent = dependency->parents.items[p];
            for (size_t c = 0; parent < limit && c < dependency->children.count; c++) {
                uint32_t child = dependency->children.items[c];
                if (child >= limit)
                    continue;
                if (json_array_size(edges) == limit * EDGES_PER_NODE)
                    return false;
                json_array_append_new(edges, json_pack("[ii]", (int)parent, (int)child));
            }
        }
    }
    return true;
}

bool get_dag(struct call *call, struct error *err)
{
    struct job_id id;
    int64_t limit = USUAL_NODES;
    if (!call_job_id(call, &id, err) || !call_number(call, "limit", MOST_NODES, &limit, err))
        return false;
    struct channel *access = call_channel(call, ROLE_ACCESS, err);
    AUTO_BUFFER struct buffer records = {0};
    CLEANUP(dag_free) struct dag *dag = NULL;
    CLEANUP(dag_progress_free) struct dag_progress *progress = NULL;
    if (!access || !workflow_read_records(access, id.cluster, 0, -1, &records, err) ||
        !dag_records_view(buffer_bytes(&records), &dag, &progress, err))
        return false;
    put_int(call->answer, "cluster", id.cluster);
    put_int(call->answer, "total", (int64_t)dag->nodes.count);
    list_nodes(progress, (size_t)limit, call->answer);
    bool has_all_edges = list_edges(dag, (size_t)limit, put_array(call->answer, "edges"));
    put_bool(call->answer, "truncated", !has_all_edges || dag->nodes.count > (size_t)limit);
    return true;
}
