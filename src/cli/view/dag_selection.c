#include "cli/view/dag_selection.h"

#include "base/map.h"
#include "classad/eval.h"
#include "cli/options/selection.h"
#include "client/jobs.h"

struct family {
    struct intmap dags;
    struct buffer ids; /* theirs, between commas */
};

static void family_release(struct family *family)
{
    intmap_release(&family->dags);
    buffer_release(&family->ids);
}

static bool add_dag(struct classad *job, void *context)
{
    struct family *family = context;
    int64_t cluster = classad_get_int(job, ATTR("ClusterId"), 0);
    if (!intmap_put(&family->dags, (uint64_t)cluster, family))
        buffer_printf(&family->ids, "%s%lld", family->ids.size ? "," : "", (long long)cluster);
    return true;
}

/* Jobs come in order of id, and so a DAG before its sub-DAGs. */
static bool add_if_subdag(struct classad *job, void *context)
{
    struct family *family = context;
    return !intmap_get(&family->dags, (uint64_t)classad_get_int(job, ATTR("DAGManJobId"), 0)) ||
           add_dag(job, family);
}

static bool visit_dags(struct channel *channel, const char *targets, classad_visitor *visit,
                       struct family *family, struct error *err)
{
    AUTO_FREE char *constraint = xasprintf("JobUniverse == %d", UNIVERSE_SCHEDULER);
    const struct msg_query query = {.source = QUERY_QUEUE,
                                    .targets = targets,
                                    .constraint = constraint,
                                    .projection = "ClusterId DAGManJobId"};
    return client_query(channel, &query, visit, family, NULL, err);
}

static void print_target_test(const char *target, struct buffer *out)
{
    struct job_id id;
    if (!job_id_parse(target, &id)) {
        AUTO_FREE char *owner = xstrndup(target, strcspn(target, "@"));
        buffer_add_text(out, "Owner =?= ");
        string_literal_print(owner, out);
    } else {
        AUTO_FREE char *test = job_id_constraint(id);
        buffer_printf(out, "(%s)", test);
    }
}

bool dag_selection_widen(struct channel *channel, struct msg_query *query, struct buffer *storage,
                         struct error *err)
{
    AUTO_STRINGS struct strings targets = {0};
    strings_split(&targets, query->targets, " ");
    AUTO_BUFFER struct buffer first_jobs = {0};
    VEC_FOREACH (target, &targets) {
        struct job_id id;
        if (job_id_parse(*target, &id) && id.proc <= 0)
            buffer_printf(&first_jobs, "%d.0 ", id.cluster);
    }
    __attribute__((cleanup(family_release))) struct family family = {0};
    if (first_jobs.size && !visit_dags(channel, first_jobs.data, add_dag, &family, err))
        return false;
    if (!family.ids.size)
        return true;
    if (!visit_dags(channel, "", add_if_subdag, &family, err))
        return false;

    buffer_printf(storage, "(member(DAGManJobId ?: 0, {%s})", family.ids.data);
    VEC_FOREACH (target, &targets) {
        buffer_add_text(storage, " || ");
        print_target_test(*target, storage);
    }
    buffer_printf(storage, ") && (%s)", *query->constraint ? query->constraint : "true");
    query->targets = "";
    query->constraint = buffer_text(storage);
    return true;
}
