#include "client/workflow.h"

bool workflow_read_records(struct channel *channel, int32_t dag, int64_t from, int64_t to, struct buffer *out,
                           struct error *err)
{
    while (to < 0 || from < to) {
        const struct message *answer =
            client_call(channel, MSG(dag_read, .dag = dag, .offset = from), MSG_DAG_RECORDS, err);
        if (!answer)
            return false;
        struct bytes page = answer->dag_records.records;
        if (!page.size)
            return to < 0 || error_set(err, ERROR_NOT_FOUND, "the records of DAG %d end too soon", dag);
        size_t wanted = to < 0 ? page.size : MIN(page.size, (size_t)(to - from));
        buffer_add(out, page.data, wanted);
        from += (int64_t)wanted;
    }
    return true;
}
