#include "access/submission/materializer.h"

#include "access/journal.h"
#include "access/sweep.h"
#include "access/users/outbox.h"
#include "base/clock.h"

struct materializers {
    struct access *access;
    VEC(int32_t) stirred; /* ids of clusters to review */
};

struct materializer {
    struct materializers *all;
    struct totals totals;
    int64_t present; /* jobs that are not latent */
    int64_t staying; /* jobs that are not on their way out */
    int64_t next_id; /* after the last that joined; -1 if none was ever seen latent */
    size_t cursor;   /* no job before it is waiting to join */
    int locks;
    bool is_stirred, has_ended;
};

struct materializers *materializers_new(struct access *access)
{
    struct materializers *all = NEW(struct materializers);
    all->access = access;
    return all;
}

void materializers_free(struct materializers *all)
{
    VEC_RELEASE(&all->stirred);
    free(all);
}

static void stir(const struct cluster *cluster)
{
    struct materializer *materializer = cluster->materializer;
    if (materializer->is_stirred)
        return;
    materializer->is_stirred = true;
    VEC_PUSH(&materializer->all->stirred, cluster->id);
    journal_want_commit(materializer->all->access->journal);
}

void materializer_attach(struct materializers *all, struct cluster *cluster)
{
    if (!classad_has(cluster->ad, ATTR("JobMaterializeLimit")) &&
        !classad_has(cluster->ad, ATTR("JobMaterializeMaxIdle")))
        return;
    cluster->materializer = NEW(struct materializer);
    *cluster->materializer = (struct materializer){.all = all, .next_id = -1};
}

static bool is_paused(const struct job *job)
{
    return classad_overrides(job->ad, ATTR("JobMaterializePaused"));
}

/* Held jobs count as idle, and so do those of a submission that are not yet counted at all. */
static bool has_room_for(const struct job *job)
{
    const struct materializer *materializer = job->cluster->materializer;
    const struct totals *totals = &materializer->totals;
    int64_t idle = materializer->present - (totals_sum(totals) - totals->of[JOB_IDLE] - totals->of[JOB_HELD]);
    int64_t limit = classad_get_int(job->ad, ATTR("JobMaterializeLimit"), 0);
    int64_t most_idle = classad_get_int(job->ad, ATTR("JobMaterializeMaxIdle"), -1);
    return !is_paused(job) && (limit < 1 || materializer->present < limit) &&
           (most_idle < 0 || idle < most_idle);
}

static void take(struct job *job)
{
    struct materializer *materializer = job->cluster->materializer;
    job->latent = !classad_overrides(job->ad, ATTR("JobMaterializeDate"));
    materializer->staying++;
    materializer->present += !job->latent;
    if (job->latent && materializer->next_id < 0)
        materializer->next_id = job->proc;
}

void materializer_take_new(struct job *job, int64_t now)
{
    if (!job->cluster->materializer)
        return;
    classad_inherit(job->ad, ATTR("JobMaterializeDate"));
    if (job->cluster->materializer->next_id < 0 && has_room_for(job))
        classad_set_int(job->ad, ATTR("JobMaterializeDate"), now);
    take(job);
}

void materializer_take_stored(struct job *job)
{
    if (!job->cluster->materializer)
        return;
    take(job);
    stir(job->cluster);
}

static int64_t total_of(const struct cluster *cluster)
{
    return classad_get_int(cluster->ad, ATTR("TotalSubmitProcs"), 0);
}

static int64_t next_id_of(const struct cluster *cluster)
{
    return cluster->materializer->next_id < 0 ? total_of(cluster) : cluster->materializer->next_id;
}

void materializer_finish_submission(struct cluster *cluster)
{
    if (!cluster->materializer)
        return;
    classad_set_int(cluster->ad, ATTR("JobFactoryTotalProcs"), total_of(cluster));
    classad_set_int(cluster->ad, ATTR("JobMaterializeNextProcId"), next_id_of(cluster));
    if (!classad_has(cluster->ad, ATTR("JobMaterializeLimit")))
        classad_set_int(cluster->ad, ATTR("JobMaterializeLimit"), total_of(cluster));
}

static int64_t count_latent(const struct cluster *cluster)
{
    return cluster->materializer ? (int64_t)cluster->count - cluster->materializer->present : 0;
}

bool materializer_check_limit(const struct access *access, struct cluster *const *clusters, size_t count,
                              struct error *err)
{
    int64_t arriving = 0, waiting = 0;
    for (size_t i = 0; i < count; i++)
        arriving += count_latent(clusters[i]);
    if (!arriving)
        return true;
    for (const struct cluster *cluster = queue_cluster_from(access->queue, 0); cluster;
         cluster = queue_cluster_from(access->queue, (int64_t)cluster->id + 1))
        if (cluster->owner == clusters[0]->owner)
            waiting += count_latent(cluster);
    int64_t limit = config_int(access->service->config, KNOB_MAX_JOBS_TO_MATERIALIZE_PER_OWNER);
    return waiting + arriving <= limit ||
           error_set(err, ERROR_LIMIT,
                     "the number of jobs yet to materialize would exceed MAX_JOBS_TO_MATERIALIZE_PER_OWNER, "
                     "which is %lld: you have %lld; submit fewer, or wait",
                     (long long)limit, (long long)waiting);
}

void materializer_count(const struct job *job, int change)
{
    if (!job->cluster->materializer)
        return;
    job->cluster->materializer->totals.of[job->status] += change;
    stir(job->cluster);
}

void materializer_note_retired(const struct job *job)
{
    if (!job->cluster->materializer)
        return;
    job->cluster->materializer->staying--;
    stir(job->cluster);
}

void materializer_note_gone(const struct job *job)
{
    if (job->cluster->materializer)
        job->cluster->materializer->present -= !job->latent;
}

static struct cluster *find_cluster(const struct access *access, int32_t id)
{
    struct cluster *cluster = queue_find_cluster(access->queue, id);
    return cluster && cluster->materializer ? cluster : NULL;
}

void materializer_lock(struct access *access, int32_t id, int change)
{
    struct cluster *cluster = find_cluster(access, id);
    if (!cluster)
        return;
    cluster->materializer->locks += change;
    stir(cluster);
}

static struct job *next_latent(const struct cluster *cluster)
{
    for (size_t *cursor = &cluster->materializer->cursor; *cursor < cluster->jobs.count; ++*cursor) {
        struct job *job = cluster->jobs.items[*cursor];
        if (job && job->latent && job->departure == DEPARTURE_NONE)
            return job;
    }
    return NULL;
}

static void let_in(struct access *access, struct job *job)
{
    struct materializer *materializer = job->cluster->materializer;
    int64_t now = clock_wall_seconds();
    job->latent = false;
    materializer->present++;
    materializer->next_id = job->proc + 1;
    classad_set_int(job->ad, ATTR("JobMaterializeDate"), now);
    classad_set_int(job->ad, ATTR("EnteredCurrentStatus"), now);
    journal_save_job(access->journal, job);
    outbox_add(access->outbox, job,
               (struct log_event){.type = EVENT_SUBMIT, .host = net_address(access->service->net)});
    job_account(access, job);
    job_settle(access, job);
}

static void log_end(struct access *access, struct cluster *cluster)
{
    const struct job whole = job_for_cluster(cluster);
    outbox_add(access->outbox, &whole,
               (struct log_event){.type = EVENT_CLUSTER_REMOVE,

                                  .exited = next_id_of(cluster) == total_of(cluster)});
    cluster->materializer->has_ended = true;
}

static void carry_on(struct access *access, uint64_t id, uint64_t unused)
{
    (void)unused;
    materializer_lock(access, (int32_t)id, 0);
}

static void review(struct access *access, struct cluster *cluster, int64_t began, size_t *steps)
{
    struct materializer *materializer = cluster->materializer;
    for (struct job *job = NULL; !materializer->locks && (job = next_latent(cluster)) && has_room_for(job);) {
        let_in(access, job);
        if (slice_is_over(began, ++*steps)) {
            journal_after_commit(access->journal, carry_on, (uint64_t)cluster->id, 0);
            break;
        }
    }
    classad_set_int(cluster->ad, ATTR("JobMaterializeNextProcId"), next_id_of(cluster));
    if (!materializer->staying && !materializer->has_ended)
        log_end(access, cluster);
    materializer->is_stirred = false;
}

void materializers_review(struct materializers *all)
{
    int64_t began = all->stirred.count ? clock_steady_ms() : 0;
    size_t steps = 0;
    while (all->stirred.count) {
        struct cluster *cluster = find_cluster(all->access, all->stirred.items[--all->stirred.count]);
        if (cluster)
            review(all->access, cluster, began, &steps);
    }
}

bool latent_hold(struct access *access, struct job *job, struct hold hold)
{
    if (is_paused(job))
        return false;
    classad_set_int(job->ad, ATTR("JobMaterializePaused"), 1);
    classad_set_int(job->ad, ATTR("JobStatus"), JOB_HELD);
    classad_set_int(job->ad, ATTR("HoldReasonCode"), hold.code);
    classad_set_int(job->ad, ATTR("HoldReasonSubCode"), hold.subcode);
    journal_save_job(access->journal, job);
    return true;
}

bool latent_release(struct access *access, struct job *job)
{
    if (classad_get_int(job->ad, ATTR("JobStatus"), 0) != JOB_HELD && !is_paused(job))
        return false;
    classad_inherit(job->ad, ATTR("JobMaterializePaused"));
    classad_set_int(job->ad, ATTR("JobStatus"), JOB_IDLE);
    classad_delete(job->ad, ATTR("HoldReason"));
    classad_delete(job->ad, ATTR("HoldReasonCode"));
    classad_delete(job->ad, ATTR("HoldReasonSubCode"));
    journal_save_job(access->journal, job);
    return true;
}

struct classad *materializer_describe(const struct cluster *cluster)
{
    enum {
        MODE_NORMAL,
        MODE_HELD,
        MODE_DONE
    };
    const struct materializer *materializer = cluster->materializer;
    const struct totals *totals = &materializer->totals;
    const struct job *next = next_latent(cluster);
    struct classad *ad = classad_flat_copy(cluster->ad);
    if (next) {
        classad_copy_attr(ad, ATTR("JobMaterializeLimit"), next->ad, ATTR("JobMaterializeLimit"));
        classad_copy_attr(ad, ATTR("JobMaterializeMaxIdle"), next->ad, ATTR("JobMaterializeMaxIdle"));
    }
    classad_set_int(ad, ATTR("JobMaterializeNextProcId"), next_id_of(cluster));
    classad_set_int(ad, ATTR("JobMaterializePaused"),
                    !next             ? MODE_DONE
                    : is_paused(next) ? MODE_HELD
                                      : MODE_NORMAL);
    classad_set_int(ad, ATTR("JobsPresent"), materializer->present);
    classad_set_int(ad, ATTR("JobsRunning"), totals_running(totals));
    classad_set_int(ad, ATTR("JobsIdle"), totals->of[JOB_IDLE]);
    classad_set_int(ad, ATTR("JobsHeld"), totals->of[JOB_HELD]);
    return ad;
}
