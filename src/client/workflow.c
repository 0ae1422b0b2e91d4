#include "client/workflow.h"
#include "base/words.h"
#include "classad/eval.h"

char *job_dag_file(const struct classad *job)
{
    if (classad_get_int(job, ATTR("JobUniverse"), 0) != UNIVERSE_SCHEDULER)
        return NULL;
    AUTO_STRINGS struct strings words = {0};
    struct error err;
    words_parse_plain(classad_get_string(job, ATTR("Args"), ""), &words);
    (void)words_parse_quoted(classad_get_string(job, ATTR("Arguments"), ""), &words, &err);
    for (size_t i = 0; i + 1 < words.count; i++)
        if (text_equal_nocase(words.items[i], "-dag"))
            return xstrdup(words.items[i + 1]);
    return NULL;
}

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
