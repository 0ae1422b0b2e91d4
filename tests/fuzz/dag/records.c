/* Any bytes as a DAG's records, which its owner writes and an administrator may view. */
#include "dag/records.h"

#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct dag *dag = NULL;
    struct dag_progress *progress = NULL;
    if (!dag_records_view((struct bytes){(const char *)data, size}, &dag, &progress, &err))
        return 0;
    int64_t counted = 0;
    for (size_t state = 0; state < NODE_STATE_COUNT; state++)
        counted += progress->in_state[state];
    if (counted != progress->total)
        abort();
    dag_progress_free(progress);
    dag_free(dag);
    return 0;
}
