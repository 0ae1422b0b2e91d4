#include "access/queue.h"

#include <assert.h>

#include "access/placing/match_expansion.h"
#include "access/submission/materializer.h"

/* A cluster that has left keeps its place, so that leaving does not move a million others. */
struct place {
    int32_t id;
    struct cluster *cluster;
};

struct queue {
    VEC(struct place) places;
    size_t vacant, first_taken;
    int32_t last_cluster_id;
    struct strmap owners, submitters;
    struct totals totals;
};

struct queue *queue_new(void)
{
    return NEW(struct queue);
}

void queue_free(struct queue *queue)
{
    VEC_FOREACH (place, &queue->places)
        cluster_free(place->cluster);
    VEC_RELEASE(&queue->places);
    struct owner *owner = NULL;
    for (size_t at = 0; (owner = strmap_next(&queue->owners, &at, NULL));) {
        strmap_release(&owner->logs);
        free(owner->name);
        free(owner);
    }
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(&queue->submitters, &at, NULL));) {
        free(submitter->name);
        free(submitter);
    }
    strmap_release(&queue->owners);
    strmap_release(&queue->submitters);
    free(queue);
}

struct owner *queue_owner(struct queue *queue, const char *name)
{
    struct owner *owner = strmap_get(&queue->owners, name);
    if (!owner) {
        owner = NEW(struct owner);
        owner->name = xstrdup(name);
        strmap_put(&queue->owners, name, owner);
    }
    return owner;
}

struct submitter *queue_submitter(struct queue *queue, const char *name)
{
    struct submitter *submitter = strmap_get(&queue->submitters, name);
    if (!submitter) {
        submitter = NEW(struct submitter);
        submitter->name = xstrdup(name);
        strmap_put(&queue->submitters, name, submitter);
    }
    return submitter;
}

const struct strmap *queue_owners(const struct queue *queue)
{
    return &queue->owners;
}

const struct strmap *queue_submitters(const struct queue *queue)
{
    return &queue->submitters;
}

const struct totals *queue_totals(const struct queue *queue)
{
    return &queue->totals;
}

int64_t totals_sum(const struct totals *totals)
{
    int64_t sum = 0;
    for (size_t status = 0; status < JOB_STATUS_END; status++)
        sum += totals->of[status];
    return sum;
}

int64_t totals_running(const struct totals *totals)
{
    return totals->of[JOB_RUNNING] + totals->of[JOB_TRANSFERRING_OUTPUT] + totals->of[JOB_SUSPENDED];
}

int32_t queue_next_cluster_id(struct queue *queue)
{
    return queue->last_cluster_id < INT32_MAX ? ++queue->last_cluster_id : 0;
}

void queue_skip_cluster_ids(struct queue *queue, int32_t last_used)
{
    queue->last_cluster_id = MAX(queue->last_cluster_id, last_used);
}

struct cluster *cluster_new(int32_t id, struct owner *owner, struct classad *ad)
{
    struct cluster *cluster = NEW(struct cluster);
    *cluster = (struct cluster){.id = id, .owner = owner, .ad = ad};
    cluster->dag = (int32_t)(classad_get_int(ad, ATTR("DAGManJobId"), 0) & INT32_MAX);
    match_find_templates(ad, &cluster->templates);
    cluster->is_scheduler = classad_get_int(ad, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER;
    return cluster;
}

struct job *cluster_add_job(struct cluster *cluster, int32_t proc, struct classad *ad)
{
    assert(proc >= 0 && (size_t)proc >= cluster->jobs.count);
    struct job *job = NEW(struct job);
    *job = (struct job){.ad = ad, .cluster = cluster, .proc = proc};
    while (cluster->jobs.count < (size_t)proc)
        VEC_PUSH(&cluster->jobs, NULL);
    VEC_PUSH(&cluster->jobs, job);
    if (!cluster->count++)
        cluster->first = (size_t)proc;
    return job;
}

static void job_free(struct job *job)
{
    if (job)
        classad_unref(job->ad);
    free(job);
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    for (size_t proc = cluster->first; proc < cluster->jobs.count; proc++)
        job_free(cluster->jobs.items[proc]);
    VEC_RELEASE(&cluster->jobs);
    attr_set_release(&cluster->templates);
    attr_set_release(&cluster->significant);
    classad_unref(cluster->ad);
    free(cluster->materializer);
    free(cluster);
}

void queue_add_cluster(struct queue *queue, struct cluster *cluster)
{
    VEC_PUSH(&queue->places, (struct place){0});
    size_t at = queue->places.count - 1;
    for (; at && queue->places.items[at - 1].id > cluster->id; at--)
        queue->places.items[at] = queue->places.items[at - 1];
    queue->places.items[at] = (struct place){cluster->id, cluster};
    queue->first_taken = MIN(queue->first_taken, at);
}

static size_t place_from(const struct queue *queue, int64_t id)
{
    size_t low = queue->first_taken, high = queue->places.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (queue->places.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct cluster *queue_cluster_from(const struct queue *queue, int64_t id)
{
    for (size_t at = place_from(queue, id); at < queue->places.count; at++)
        if (queue->places.items[at].cluster)
            return queue->places.items[at].cluster;
    return NULL;
}

struct cluster *queue_find_cluster(const struct queue *queue, int32_t id)
{
    size_t at = place_from(queue, id);
    struct cluster *cluster = at < queue->places.count ? queue->places.items[at].cluster : NULL;
    return cluster && cluster->id == id ? cluster : NULL;
}

struct job *queue_find_even_latent(const struct queue *queue, uint64_t key)
{
    struct job_id id = job_id_of_key(key);
    const struct cluster *cluster = queue_find_cluster(queue, id.cluster);
    struct job *job =
        cluster && (uint32_t)id.proc < cluster->jobs.count ? cluster->jobs.items[id.proc] : NULL;
    return job && (job->status || job->latent) ? job : NULL;
}

struct job *queue_find(const struct queue *queue, uint64_t key)
{
    struct job *job = queue_find_even_latent(queue, key);
    return job && job->status ? job : NULL;
}

static void count(struct queue *queue, const struct job *job, int change)
{
    if (!job->status)
        return;
    queue->totals.of[job->status] += change;
    job->cluster->owner->totals.of[job->status] += change;
    job->submitter->totals.of[job->status] += change;
    if (job->cluster->is_scheduler) {
        queue->totals.of_scheduler[job->status] += change;
        job->cluster->owner->totals.of_scheduler[job->status] += change;
    }
    materializer_count(job, change);
}

void queue_count_job(struct queue *queue, struct job *job, enum job_status status,
                     struct submitter *submitter)
{
    count(queue, job, -1);
    job->status = (uint8_t)status;
    job->submitter = submitter;
    count(queue, job, +1);
}

static void remove_cluster(struct queue *queue, struct cluster *cluster)
{
    struct place *places = queue->places.items;
    places[place_from(queue, cluster->id)].cluster = NULL;
    cluster_free(cluster);
    while (queue->first_taken < queue->places.count && !places[queue->first_taken].cluster)
        queue->first_taken++;
    if (++queue->vacant * 2 < queue->places.count)
        return;
    size_t kept = 0;
    VEC_FOREACH (place, &queue->places)
        if (place->cluster)
            places[kept++] = *place;
    queue->places.count = kept;
    queue->vacant = queue->first_taken = 0;
}

void queue_remove_job(struct queue *queue, struct job *job)
{
    assert(!job->class && !job->attempt && !job->watch_place && !job->unsaved);
    struct cluster *cluster = job->cluster;
    count(queue, job, -1);
    materializer_note_gone(job);
    cluster->jobs.items[job->proc] = NULL;
    job_free(job);
    while (cluster->first < cluster->jobs.count && !cluster->jobs.items[cluster->first])
        cluster->first++;
    if (!--cluster->count)
        remove_cluster(queue, cluster);
}
