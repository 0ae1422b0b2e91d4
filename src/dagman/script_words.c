#include "dagman/script_words.h"

#include "base/words.h"

static int compare_codes(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

static char *list_codes_by_job(const struct node_progress *node)
{
    AUTO_BUFFER struct buffer list = {0};
    for (int32_t proc = 0; node->jobs && proc < node->job_count; proc++) {
        buffer_add_text(&list, proc ? "," : "");
        if (node->jobs->of[proc].status == JOB_COMPLETED)
            buffer_add_int(&list, node->jobs->of[proc].value);
    }
    return buffer_take(&list);
}

static char *list_distinct_codes(const struct node_progress *node, bool with_counts)
{
    AUTO_FREE int32_t *codes = xcalloc((size_t)node->job_count + 1, sizeof *codes);
    size_t count = 0;
    for (int32_t proc = 0; node->jobs && proc < node->job_count; proc++)
        if (node->jobs->of[proc].status == JOB_COMPLETED)
            codes[count++] = node->jobs->of[proc].value;
    qsort(codes, count, sizeof *codes, compare_codes);
    AUTO_BUFFER struct buffer list = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && codes[next] == codes[first])
            next++;
        buffer_printf(&list, "%s%d", first ? "," : "", codes[first]);
        if (with_counts)
            buffer_printf(&list, ":%zu", next - first);
    }
    return buffer_take(&list);
}

static int64_t count_removed(const struct node_progress *node)
{
    int64_t count = 0;
    for (int32_t proc = 0; node->jobs && proc < node->job_count; proc++)
        count += node->jobs->of[proc].status == JOB_REMOVED;
    return count;
}

struct number_macro {
    const char *name;
    int64_t value;
};

static char *number_of(const char *word, const struct number_macro *macros, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(word, macros[i].name))
            return xasprintf("%lld", (long long)macros[i].value);
    return NULL;
}

/* NULL if the word is no macro. */
static char *expand_for_post(const struct node_progress *node, const char *word)
{
    int32_t cluster = node->cluster ?: -1;
    const struct number_macro numbers[] = {{"$RETURN", node->value},
                                           {"$PRE_SCRIPT_RETURN", node->pre_value},
                                           {"$CLUSTERID", cluster},
                                           {"$JOB_COUNT", node->job_count},
                                           {"$JOB_ABORT_COUNT", count_removed(node)}};
    if (text_equal_nocase(word, "$JOBID"))
        return xasprintf(JOB_ID_FORMAT, cluster, node->job_count - 1);
    if (text_equal_nocase(word, "$SUCCESS"))
        return xstrdup(node->value ? "False" : "True");
    if (text_equal_nocase(word, "$EXIT_CODE_LIST"))
        return list_codes_by_job(node);
    if (text_equal_nocase(word, "$EXIT_CODES"))
        return list_distinct_codes(node, false);
    if (text_equal_nocase(word, "$EXIT_CODE_COUNTS"))
        return list_distinct_codes(node, true);
    return number_of(word, numbers, COUNT_OF(numbers));
}

void script_words(const struct dag_progress *progress, struct job_id dag, uint32_t node,
                  enum script_kind kind, struct strings *words)
{
    const struct dag_node *described = &progress->dag->nodes.items[node];
    const struct number_macro numbers[] = {{"$RETRY", progress->nodes[node].retry},
                                           {"$MAX_RETRIES", described->retries},
                                           {"$DAGID", dag.cluster},
                                           {"$DAG_STATUS", progress->status},
                                           {"$NODE_COUNT", progress->total},
                                           {"$QUEUED_COUNT", progress->in_state[NODE_SUBMITTED]},
                                           {"$DONE_COUNT", progress->in_state[NODE_DONE]},
                                           {"$FAILED_COUNT", dag_progress_failures_for(progress, node)},
                                           {"$FUTILE_COUNT", progress->in_state[NODE_FUTILE]}};
    words_parse_plain(described->scripts[kind]->command, words);
    VEC_FOREACH (word, words) {
        if (**word != '$')
            continue;
        char *value = text_equal_nocase(*word, "$NODE") || text_equal_nocase(*word, "$JOB")
                          ? xstrdup(described->name)
                          : number_of(*word, numbers, COUNT_OF(numbers));
        if (!value && kind == SCRIPT_POST)
            value = expand_for_post(&progress->nodes[node], *word);
        if (value) {
            free(*word);
            *word = value;
        }
    }
}
