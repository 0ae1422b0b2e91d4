#include "dag/node_jobs.h"

void node_jobs_add(struct dag_progress *progress, uint32_t node, int32_t cluster, int32_t count)
{
    node_jobs_forget(progress, node);
    struct node_progress *own = &progress->nodes[node];
    own->jobs = xcalloc(1, sizeof *own->jobs + (size_t)count * sizeof own->jobs->of[0]);
    for (int32_t proc = 0; proc < count; proc++)
        own->jobs->of[proc].value = RETURN_UNKNOWN;
    own->cluster = cluster;
    own->job_count = count;
    own->failed_proc = -1;
    own->value = 0;
    own->jobs->counts.submitted = count;
    progress->jobs.submitted += count;
    intmap_put(&progress->by_cluster, (uint64_t)cluster, own);
}

void node_jobs_forget(struct dag_progress *progress, uint32_t node)
{
    struct node_progress *own = &progress->nodes[node];
    if (!own->jobs)
        return;
    progress->jobs.idle -= own->jobs->counts.idle;
    progress->jobs.running -= own->jobs->counts.running;
    progress->jobs.held -= own->jobs->counts.held;
    intmap_remove(&progress->by_cluster, (uint64_t)own->cluster);
    free(TAKE(own->jobs));
}

void node_jobs_withdraw(struct dag_progress *progress, uint32_t node)
{
    struct node_progress *own = &progress->nodes[node];
    node_jobs_forget(progress, node);
    progress->jobs.submitted -= own->job_count;
    own->cluster = own->job_count = 0;
}

struct node_job *node_jobs_find(const struct dag_progress *progress, struct job_id job, uint32_t *node)
{
    struct node_progress *own = intmap_get(&progress->by_cluster, (uint64_t)job.cluster);
    if (!own || job.proc < 0 || job.proc >= own->job_count || own->jobs->of[job.proc].value != RETURN_UNKNOWN)
        return NULL;
    *node = (uint32_t)(own - progress->nodes);
    return &own->jobs->of[job.proc];
}

static void count(struct job_counts *counts, enum job_status status, int change)
{
    if (status == JOB_IDLE)
        counts->idle += change;
    else if (status == JOB_HELD)
        counts->held += change;
    else if (status == JOB_RUNNING || status == JOB_TRANSFERRING_OUTPUT || status == JOB_SUSPENDED)
        counts->running += change;
}

void node_jobs_set_status(struct dag_progress *progress, uint32_t node, struct node_job *job,
                          enum job_status status)
{
    struct job_counts *const counts[] = {&progress->jobs, &progress->nodes[node].jobs->counts};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        count(counts[i], job->status, -1);
        count(counts[i], status, +1);
    }
    job->status = (uint8_t)status;
}

bool node_jobs_end(struct dag_progress *progress, struct job_end end, uint32_t *node)
{
    struct node_job *job = node_jobs_find(progress, end.job, node);
    if (!job)
        return false;
    struct node_progress *own = &progress->nodes[*node];
    node_jobs_set_status(progress, *node, job, end.was_removed ? JOB_REMOVED : JOB_COMPLETED);
    job->value = end.was_removed || end.value == RETURN_UNKNOWN ? RETURN_REMOVED : end.value;
    own->jobs->counts.failed += job->value != 0;
    own->jobs->counts.succeeded += job->value == 0;
    progress->jobs.failed += job->value != 0;
    progress->jobs.succeeded += job->value == 0;
    if (job->value && own->failed_proc < 0) {
        own->failed_proc = end.job.proc;
        own->value = job->value;
    }
    return true;
}
