/* Any bytes as a stored shape. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    CLEANUP(dag_free) struct dag *dag = dag_decode_shape((struct bytes){(const char *)data, size}, &err);
    if (dag)
        check_graph(dag);
    return 0;
}
