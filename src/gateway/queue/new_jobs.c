#include "gateway/queue/new_jobs.h"

#include "classad/eval.h"
#include "client/submission.h"
#include "submit/built_ad.h"
#include "submit/digest.h"

struct open_ad {
    struct classad *ad;
    size_t bytes;
};

struct new_jobs {
    const struct config *config;
    struct submission *submission;
    struct intmap clusters; /* the values mean nothing */
    bool has_any;

    /* Of the last cluster. */
    const struct msg_cluster_reserved *reserved;
    struct open_ad cluster, job;
    int32_t count;
    bool is_cluster_sent;
    struct buffer items, digest;
};

struct new_jobs *new_jobs_open(struct call *call, struct error *err)
{
    struct channel *channel = call_open_channel(call, ROLE_ACCESS, err);
    if (!channel)
        return NULL;
    struct new_jobs *jobs = NEW(struct new_jobs);
    *jobs = (struct new_jobs){.config = call->config, .submission = submission_over(channel)};
    return jobs;
}

static void start_ad(struct open_ad *open)
{
    classad_unref(open->ad);
    *open = (struct open_ad){.ad = classad_new(NULL)};
}

void new_jobs_free(struct new_jobs *jobs)
{
    if (!jobs)
        return;
    submission_free(jobs->submission);
    intmap_release(&jobs->clusters);
    classad_unref(jobs->cluster.ad);
    classad_unref(jobs->job.ad);
    buffer_release(&jobs->items);
    buffer_release(&jobs->digest);
    free(jobs);
}

static bool send_cluster(void *context, struct classad *ad, struct error *err)
{
    struct new_jobs *jobs = context;
    jobs->is_cluster_sent = jobs->has_any = true;
    return built_ad_adopt(ad, ad, err) && submission_set_cluster(jobs->submission, ad, err);
}

static bool send_job(void *context, struct classad *ad, struct error *err)
{
    struct new_jobs *jobs = context;
    const attr_id set_by_access_point[] = {
        ATTR("ClusterId"),        ATTR("ProcId"), ATTR("QDate"), ATTR("EnteredCurrentStatus"),
        ATTR("TotalSubmitProcs"), ATTR("MyType")};
    for (size_t i = 0; i < COUNT_OF(set_by_access_point); i++)
        classad_inherit(ad, set_by_access_point[i]);
    if (classad_get_int(ad, ATTR("JobStatus"), 0) == classad_get_int(jobs->cluster.ad, ATTR("JobStatus"), -1))
        classad_inherit(ad, ATTR("JobStatus"));
    return built_ad_adopt(ad, jobs->cluster.ad, err) && submission_add_job(jobs->submission, ad, err);
}

static bool finish_job(struct new_jobs *jobs, struct error *err)
{
    if (!jobs->count)
        return true;
    if (!jobs->is_cluster_sent) {
        classad_copy_attr(jobs->cluster.ad, ATTR("JobStatus"), jobs->job.ad, ATTR("JobStatus"));
        if (!send_cluster(jobs, jobs->cluster.ad, err))
            return false;
    }
    return send_job(jobs, jobs->job.ad, err);
}

static bool tell_reservation(void *context, struct submit_reservation *reservation, struct error *err)
{
    (void)err;
    const struct msg_cluster_reserved *reserved = ((struct new_jobs *)context)->reserved;
    *reservation = (struct submit_reservation){
        .cluster = (int32_t)reserved->cluster, .owner = reserved->owner, .max_jobs = reserved->max_jobs};
    return true;
}

static bool finish_cluster(struct new_jobs *jobs, struct error *err)
{
    if (!jobs->digest.size)
        return finish_job(jobs, err);
    if (jobs->count)
        return error_set(err, ERROR_INVALID,
                         "a cluster cannot have both a submit digest and jobs of its own");
    const struct digest digest = {buffer_bytes(&jobs->digest), buffer_bytes(&jobs->items), jobs->cluster.ad};
    return digest_expand(jobs->config, &digest,
                         &(struct submit_sink){tell_reservation, send_cluster, send_job, jobs}, err);
}

bool new_jobs_start_cluster(struct new_jobs *jobs, int32_t *cluster, int32_t *room, struct error *err)
{
    if (!finish_cluster(jobs, err) || !(jobs->reserved = submission_new_cluster(jobs->submission, err)))
        return false;
    *cluster = (int32_t)jobs->reserved->cluster;
    *room = (int32_t)jobs->reserved->max_jobs;
    intmap_put(&jobs->clusters, (uint64_t)*cluster, jobs);
    start_ad(&jobs->cluster);
    jobs->count = 0;
    jobs->is_cluster_sent = false;
    buffer_truncate(&jobs->items, 0);
    buffer_truncate(&jobs->digest, 0);
    return true;
}

bool new_jobs_start_job(struct new_jobs *jobs, struct error *err)
{
    if (!finish_job(jobs, err))
        return false;
    start_ad(&jobs->job);
    jobs->count++;
    return true;
}

bool new_jobs_has(const struct new_jobs *jobs, int64_t cluster)
{
    return jobs && intmap_get(&jobs->clusters, (uint64_t)cluster);
}

bool new_jobs_set(struct new_jobs *jobs, struct job_id id, attr_id attr, struct expr *value, size_t size,
                  struct error *err)
{
    if (id.cluster != jobs->reserved->cluster ||
        (id.proc < 0 ? jobs->is_cluster_sent : id.proc != jobs->count - 1))
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s cannot be set in " JOB_ID_FORMAT
                         " now: until the commit, only the newest job can be changed",
                         attr_name(attr), JOB_ID_ARGS(id));
    struct open_ad *open = id.proc < 0 ? &jobs->cluster : &jobs->job;
    open->bytes += size;
    if (open->bytes > MESSAGE_MAX_BYTES)
        return error_set(err, ERROR_LIMIT, "a job's attributes are too large; pass big data in a file");
    classad_set_expr(open->ad, attr, value);
    return true;
}

void new_jobs_set_items(struct new_jobs *jobs, struct buffer *items)
{
    buffer_release(&jobs->items);
    jobs->items = *items;
    *items = (struct buffer){0};
}

void new_jobs_set_digest(struct new_jobs *jobs, const char *digest, int64_t most_at_once)
{
    buffer_truncate(&jobs->digest, 0);
    buffer_add_text(&jobs->digest, digest);
    classad_set_int(jobs->cluster.ad, ATTR("JobMaterializeLimit"), most_at_once);
}

bool new_jobs_commit(struct new_jobs *jobs, struct strings *warnings, struct error *err)
{
    if (!finish_cluster(jobs, err))
        return false;
    if (!jobs->has_any || submission_commit_unchecked(jobs->submission, warnings, err))
        return true;
    return err->kind == ERROR_UNAVAILABLE &&
           error_prefix(err,
                        "cluster %lld may or may not be queued; check with condor_q before submitting again",
                        (long long)jobs->reserved->cluster);
}
