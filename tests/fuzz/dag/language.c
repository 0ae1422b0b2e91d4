/* Any text as DAG files. '~' divides it into the files "0", "1" and so on, and nothing else can be read. */
#include "checks.h"
#include "config/source.h"
#include "dag/parse.h"

enum {
    MAX_READS = 50,
    MAX_SPLICES_AND_INCLUDES = 12 /* more can multiply to millions of nodes, which is allowed but slow */
};

static struct strings parts;
static int reads;

static bool read_part(struct source *source, const char *path, struct error *err)
{
    int64_t number = 0;
    if (++reads > MAX_READS || !text_to_int(basename(path), &number) || (uint64_t)number >= parts.count)
        return error_set(err, ERROR_NOT_FOUND, "there is no '%s'", path);
    return source_from_text(source, path, (struct bytes){parts.items[number], strlen(parts.items[number])},
                            err);
}

static int count_of(const char *text, const char *word)
{
    int count = 0;
    for (; (text = strcasestr(text, word)); text++)
        count++;
    return count;
}

static void check_var(const struct dag_var *var, void *context)
{
    assert(*var->name && !strchr(var->value, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xasprintf("%.*s", (int)size, size ? (const char *)data : "");
    if (count_of(text, "splice") + count_of(text, "include") > MAX_SPLICES_AND_INCLUDES)
        return -1;
    strings_split(&parts, text, "~");
    const struct strings paths = {(char *[]){"0", "sub/1"}, size % 5 ? 1 : 2};
    const struct dag_files files = {&paths,
                                    .use_dag_dir = size & 1,
                                    .munges_names = size & 2,
                                    .allows_any_name = size & 4,
                                    .strictness = size % 7 ? 0 : 3,
                                    .read = read_part};
    struct dag_findings findings = {0};
    reads = 0;
    CLEANUP(dag_free) struct dag *dag = dag_check(&files, 10, &findings);
    struct dag_preamble preamble = {0};
    struct error err;
    reads = 0;
    bool has_preamble = dag_read_preamble(&files, &preamble, &err);
    if (!findings.problems.count) {
        assert(has_preamble);
        check_graph(dag);
        VEC_FOREACH (node, &dag->nodes)
            dag_visit_vars(node, check_var, NULL);
    }
    dag_preamble_release(&preamble);
    dag_findings_release(&findings);
    strings_release(&parts);
    return 0;
}
