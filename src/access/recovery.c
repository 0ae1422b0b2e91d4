#include "access/recovery.h"

#include "access/placing/attempt.h"
#include "access/submission/materializer.h"
#include "access/submission/nonces.h"
#include "access/users/outbox.h"
#include "access/workflows.h"
#include "base/log.h"
#include "classad/codec.h"

struct recovery {
    struct access *access;
    struct store *store;
    struct cluster *cluster; /* whose jobs are being read */
};

static void restore_nonce(uint64_t nonce, void *context)
{
    struct nonces *nonces = ((struct recovery *)context)->access->nonces;
    if (nonces_get(nonces, nonce) == NONCE_UNKNOWN)
        nonces_add(nonces, nonce, NONCE_QUEUED);
}

static void restore_events(const struct stored_events *events, void *context)
{
    outbox_restore(((struct recovery *)context)->access->outbox, events);
}

static bool restore_cluster(int32_t id, struct bytes stored, void *context, struct error *err)
{
    struct recovery *recovery = context;
    struct queue *queue = recovery->access->queue;
    struct unpacker in = unpacker_of(stored);
    struct classad *ad = classad_decode(&in, NULL, err);
    if (!ad)
        return error_prefix(err, "cluster %d in the queue database", id);
    recovery->cluster = cluster_new(id, queue_owner(queue, classad_get_string(ad, ATTR("Owner"), "")), ad);
    materializer_attach(recovery->access->materializers, recovery->cluster);
    queue_add_cluster(queue, recovery->cluster);
    int64_t end = 0;
    if (recovery->cluster->is_scheduler && !store_dag_end(recovery->store, id, &end, err))
        return false;
    if (end)
        workflows_restore(recovery->access->workflows, recovery->cluster, end);
    return true;
}

static bool restore_job(struct job_id id, struct bytes attempt, struct bytes stored, void *context,
                        struct error *err)
{
    struct recovery *recovery = context;
    struct unpacker in = unpacker_of(stored);
    struct classad *ad = classad_decode(&in, recovery->cluster->ad, err);
    struct job *job = ad ? cluster_add_job(recovery->cluster, id.proc, ad) : NULL;
    if (!job || (attempt.size && !attempt_restore(recovery->access, job, attempt, err)))
        return error_prefix(err, "job " JOB_ID_FORMAT " in the queue database", JOB_ID_ARGS(id));
    materializer_take_stored(job);
    if (job->latent)
        return true;
    job_account(recovery->access, job);
    job_settle(recovery->access, job);
    return true;
}

bool recovery_load(struct access *access, struct store *store, struct error *err)
{
    static const struct store_visitor visitor = {NONCES_KEPT, restore_nonce, restore_events, restore_cluster,
                                                 restore_job};
    struct recovery recovery = {access, store, NULL};
    struct store_summary summary;
    if (!store_load(store, &visitor, &recovery, &summary, err))
        return false;
    queue_skip_cluster_ids(access->queue, summary.last_cluster);
    memcpy(access->ticket_secret, summary.ticket_secret, sizeof access->ticket_secret);
    log_info("the queue holds %lld jobs", (long long)totals_sum(queue_totals(access->queue)));
    return true;
}
