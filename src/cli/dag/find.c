#include "cli/dag/find.h"

#include <pwd.h>

#include "base/file.h"
#include "classad/eval.h"
#include "client/workflow.h"
#include "dag/records.h"

static const char projection[] =
    "ClusterId ProcId JobStatus JobUniverse Arguments Args Iwd Err ExitCode HoldReason "
    "DAG_JobsHeld";

void found_jobs_release(struct found_jobs *jobs)
{
    VEC_FOREACH (job, jobs)
        classad_unref(job->ad);
    VEC_RELEASE(jobs);
}

bool find_job(struct channel *channel, struct job_id id, struct found_job *found, struct error *err)
{
    return client_find_job(channel, id, projection, found, err);
}

/* A file that is gone can still be named. The caller owns the result. */
static char *canonical_path(const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    char *slash = strrchr(path, '/');
    AUTO_FREE char *folder = xstrndup(path, slash ? (size_t)(slash - path) + 1 : 0);
    AUTO_FREE char *real_folder = realpath(folder, NULL);
    return slash && real_folder ? path_join(real_folder, slash + 1) : TAKE(path);
}

struct search {
    const char *file; /* canonical; NULL for any */
    bool is_of_queue;
    struct found_jobs *found;
};

static bool consider(struct classad *ad, void *context)
{
    struct search *search = context;
    AUTO_FREE char *file = job_dag_file(ad);
    AUTO_FREE char *path = file ? canonical_path(classad_get_string(ad, ATTR("Iwd"), "/"), file) : NULL;
    if (!path || (search->file && !text_equal(path, search->file)))
        return true;
    VEC_PUSH(search->found, (struct found_job){classad_ref(ad), search->is_of_queue});
    return search->is_of_queue;
}

static bool search_for(struct channel *channel, const char *name, struct found_jobs *found, struct error *err)
{
    AUTO_FREE char *file = name ? canonical_path(".", name) : NULL;
    const struct passwd *user = name ? NULL : getpwuid(geteuid());
    AUTO_FREE char *owner = xstrdup(user ? user->pw_name : "");
    struct msg_query query = {.source = QUERY_QUEUE,
                              .targets = owner,
                              .constraint = name ? IS_DAG : IS_DAG " && DAGManJobId =?= undefined",
                              .projection = projection};
    struct search search = {file, true, found};
    if (!client_query(channel, &query, consider, &search, NULL, err))
        return false;
    search.is_of_queue = false;
    query.source = QUERY_HISTORY;
    return found->count || client_query(channel, &query, consider, &search, NULL, err) || found->count;
}

bool find_dags(const struct config *config, const char *name, struct found_jobs *found, struct error *err)
{
    /* A search of history stops early, which spends its channel. */
    AUTO_CHANNEL struct channel *channel = client_open_access(config, NULL, NULL, err);
    struct job_id id;
    struct found_job job;
    if (!channel)
        return false;
    if (!name || !job_id_parse(name, &id))
        return search_for(channel, name, found, err);
    if (!find_job(channel, (struct job_id){id.cluster, MAX(id.proc, 0)}, &job, err))
        return false;
    if (!job.ad)
        return error_set(err, ERROR_NOT_FOUND, "there is no job %s in the queue or in history", name);
    VEC_PUSH(found, job);
    AUTO_FREE char *file = job_dag_file(job.ad);
    return file ||
           error_set(err, ERROR_INVALID, "job %s is not a DAG: a node's DAGManJobId names its DAG", name);
}

bool dag_view_load(struct channel *channel, const struct classad *job, struct dag_view *view,
                   struct error *err)
{
    AUTO_BUFFER struct buffer records = {0};
    int32_t cluster = (int32_t)classad_get_int(job, ATTR("ClusterId"), 0);
    return workflow_read_records(channel, cluster, 0, -1, &records, err) &&
           (dag_records_view(buffer_bytes(&records), &view->dag, &view->progress, err) ||
            err->kind == ERROR_NOT_FOUND);
}

void dag_view_release(struct dag_view *view)
{
    dag_progress_free(view->progress);
    dag_free(view->dag);
}
