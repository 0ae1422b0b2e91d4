/* Recovery from any text as the nodes' log. */
#include <assert.h>

#include "dag/storage.h"
#include "dagman/rescue.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_node(uint32_t node, const struct logged_try *try, void *context)
{
    const struct dag *dag = context;
    assert(!try->has_succeeded || dag->nodes.items[node].kind == NODE_JOB);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct config *config;
    struct error err;
    if (!config)
        config = config_parse("DAGMAN", "", &err);
    assert(config);
    AUTO_MEMORY_FILE struct memory_file log = memory_file_of(data, size);
    CLEANUP(dag_free) struct dag *dag = dag_new();
    dag_add_node(dag, "A", NODE_JOB);
    dag_add_node(dag, "S", NODE_SERVICE);
    dag_finish(dag);
    (void)rescue_read_tries(&(struct dag_settings){.config = config, .nodes_log = log.path}, dag, check_node,
                            dag, &err);
    return 0;
}
