#include "cli/queue/batches.h"

#include "base/map.h"
#include "base/vec.h"
#include "client/jobs.h"

struct batch {
    struct classad *first;
    int64_t done, running, idle, held, total;
    bool lacks_total;
    struct job_id lowest, highest; /* zero until it has a job that is not a DAG */
};

struct batches {
    bool has_whole_clusters;
    VEC(struct batch *) list;
    struct intmap by_cluster;
    struct strmap by_name;
};

struct batches *batches_new(bool has_whole_clusters)
{
    struct batches *batches = NEW(struct batches);
    batches->has_whole_clusters = has_whole_clusters;
    return batches;
}

void batches_free(struct batches *batches)
{
    if (!batches)
        return;
    VEC_FOREACH (batch, &batches->list) {
        classad_unref((*batch)->first);
        free(*batch);
    }
    VEC_RELEASE(&batches->list);
    intmap_release(&batches->by_cluster);
    strmap_release(&batches->by_name);
    free(batches);
}

static bool is_dag(const struct classad *job)
{
    return classad_get_int(job, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER;
}

static int64_t parent_dag(const struct classad *job)
{
    return classad_get_int(job, ATTR("DAGManJobId"), 0);
}

static struct batch *batch_of_new_cluster(struct batches *batches, struct classad *job)
{
    const char *name = classad_get_string(job, ATTR("JobBatchName"), NULL);
    AUTO_FREE char *key = NULL;
    struct batch *batch = NULL;
    if (parent_dag(job)) {
        batch = intmap_get(&batches->by_cluster, (uint64_t)parent_dag(job));
    } else if (name && !is_dag(job)) {
        key = xasprintf("%s\n%s", classad_get_string(job, ATTR("Owner"), ""), name);
        batch = strmap_get(&batches->by_name, key);
    }
    if (!batch) {
        batch = NEW(struct batch);
        batch->first = classad_ref(job);
        VEC_PUSH(&batches->list, batch);
        if (key)
            (void)strmap_put(&batches->by_name, key, batch);
    }
    return batch;
}

/* Counts come from files too, and their sums must not overflow. */
static int64_t get_count(const struct classad *job, attr_id attr, int64_t fallback)
{
    int64_t count = classad_get_int(job, attr, fallback);
    return count < 0 || count > INT32_MAX ? fallback : count;
}

/* Until its jobs are seen, all of a cluster counts as done. */
static void add_cluster(struct batch *batch, const struct classad *job)
{
    int64_t submitted = get_count(job, ATTR("TotalSubmitProcs"), 0);
    if (is_dag(job)) {
        batch->total += get_count(job, ATTR("DAG_NodesTotal"), submitted);
        batch->done += get_count(job, ATTR("DAG_NodesDone"), 0);
    } else if (!parent_dag(job)) {
        batch->lacks_total |= !submitted;
        batch->total += submitted;
        batch->done += get_count(job, ATTR("JobMaterializeNextProcId"), submitted);
    }
}

bool batches_add(struct classad *job, void *context)
{
    struct batches *batches = context;
    struct job_id id = job_id_of(job);
    struct batch *batch = intmap_get(&batches->by_cluster, (uint64_t)id.cluster);
    if (!batch) {
        batch = batch_of_new_cluster(batches, job);
        (void)intmap_put(&batches->by_cluster, (uint64_t)id.cluster, batch);
        add_cluster(batch, job);
    }
    if (is_dag(job))
        return true;

    int64_t count = get_count(job, ATTR("FoldCount"), 1);
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    batch->running += status == JOB_RUNNING || status == JOB_TRANSFERRING_OUTPUT ? count : 0;
    batch->idle += status == JOB_IDLE || status == JOB_SUSPENDED ? count : 0;
    batch->held += status == JOB_HELD ? count : 0;
    batch->done -= parent_dag(job) ? 0 : count;

    struct job_id last = {id.cluster, (int32_t)classad_get_int(job, ATTR("FoldLastProcId"), id.proc)};
    if (!batch->lowest.cluster)
        batch->lowest = id;
    if (job_id_key(last) > job_id_key(batch->highest))
        batch->highest = last;
    return true;
}

bool batches_have_held_jobs(const struct batches *batches)
{
    VEC_FOREACH (batch, &batches->list)
        if ((*batch)->held)
            return true;
    return false;
}

size_t batches_longest_owner(const struct batches *batches)
{
    size_t longest = 0;
    VEC_FOREACH (batch, &batches->list) {
        size_t length = strlen(classad_get_string((*batch)->first, ATTR("Owner"), ""));
        longest = MAX(longest, length);
    }
    return longest;
}

static char *batch_name(const struct classad *job)
{
    const char *name = classad_get_string(job, ATTR("JobBatchName"), NULL);
    const char *node = classad_get_string(job, ATTR("DAGNodeName"), NULL);
    long long cluster = classad_get_int(job, ATTR("ClusterId"), 0);
    return name          ? xstrdup(name)
           : is_dag(job) ? xasprintf("DAG: %lld", cluster)
           : node        ? xasprintf("NODE: %s", node)
                         : xasprintf("ID: %lld", cluster);
}

static char *batch_ids(struct job_id lowest, struct job_id highest)
{
    if (lowest.cluster != highest.cluster)
        return xasprintf(JOB_ID_FORMAT " ... " JOB_ID_FORMAT, JOB_ID_ARGS(lowest), JOB_ID_ARGS(highest));
    if (lowest.proc != highest.proc)
        return xasprintf(JOB_ID_FORMAT "-%d", JOB_ID_ARGS(lowest), highest.proc);
    return xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(lowest));
}

static void set_count(struct classad *ad, attr_id attr, int64_t count)
{
    if (count > 0)
        classad_set_int(ad, attr, count);
}

static struct classad *describe(const struct batches *batches, const struct batch *batch)
{
    struct classad *ad = classad_new(NULL);
    AUTO_FREE char *name = batch_name(batch->first);
    AUTO_FREE char *ids = batch_ids(batch->lowest, batch->highest);
    (void)classad_copy_attr(ad, ATTR("QDate"), batch->first, ATTR("QDate"));
    (void)classad_copy_attr(ad, ATTR("BatchOwner"), batch->first, ATTR("Owner"));
    classad_set_string(ad, ATTR("BatchName"), name);
    classad_set_string(ad, ATTR("BatchIds"), ids);
    bool knows_done = !batch->lacks_total && (batches->has_whole_clusters || is_dag(batch->first));
    set_count(ad, ATTR("BatchDone"), knows_done ? batch->done : 0);
    set_count(ad, ATTR("BatchRunning"), batch->running);
    set_count(ad, ATTR("BatchIdle"), batch->idle);
    set_count(ad, ATTR("BatchHeld"), batch->held);
    set_count(ad, ATTR("BatchTotal"), batch->lacks_total ? 0 : batch->total);
    return ad;
}

void batches_visit(struct batches *batches, classad_visitor *visit, void *context)
{
    VEC_FOREACH (batch, &batches->list) {
        AUTO_AD struct classad *ad = describe(batches, *batch);
        if (!visit(ad, context))
            break;
    }
}
