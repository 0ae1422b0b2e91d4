#include "cli/watch/tracker.h"

#include "base/clock.h"
#include "eventlog/details.h"

void tracker_release(struct tracker *tracker)
{
    VEC_FOREACH (place, &tracker->clusters) {
        struct watched_cluster *cluster = *place;
        struct watched_job *job = NULL;
        for (size_t at = 0; (job = intmap_next(&cluster->jobs, &at));)
            free(job);
        intmap_release(&cluster->jobs);
        free(cluster->batch_name);
        free(cluster->nodes_log);
        free(cluster);
    }
    VEC_FOREACH (log, &tracker->logs) {
        log_follower_free(log->follower);
        free(log->path);
    }
    VEC_RELEASE(&tracker->clusters);
    VEC_RELEASE(&tracker->logs);
    intmap_release(&tracker->by_id);
    strmap_release(&tracker->by_path);
}

struct watched_cluster *tracker_cluster(struct tracker *tracker, int32_t id)
{
    struct watched_cluster *cluster = intmap_get(&tracker->by_id, (uint64_t)id);
    if (!cluster) {
        cluster = NEW(struct watched_cluster);
        cluster->id = id;
        VEC_PUSH(&tracker->clusters, cluster);
        (void)intmap_put(&tracker->by_id, (uint64_t)id, cluster);
    }
    return cluster;
}

bool tracker_add_log(struct tracker *tracker, const char *path, struct error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return error_from_errno(err, "cannot open the event log '%s'", path);
    if (strmap_put(&tracker->by_path, real, tracker))
        return true;
    struct log_follower *follower = log_follower_open(real, err);
    if (follower)
        VEC_PUSH(&tracker->logs, (struct watched_log){TAKE(real), follower, NULL});
    return follower;
}

static bool state_after(const struct log_record *record, enum watched_state *state)
{
    static const enum watched_state states[JOB_STATUS_END] = {
        [JOB_IDLE] = WATCHED_IDLE,      [JOB_RUNNING] = WATCHED_RUNNING, [JOB_REMOVED] = WATCHED_REMOVED,
        [JOB_COMPLETED] = WATCHED_DONE, [JOB_HELD] = WATCHED_HELD,       [JOB_SUSPENDED] = WATCHED_SUSPENDED,
    };
    bool is_output = false, is_transfer = log_record_starts_transfer(record, &is_output);
    enum job_status status = log_record_status(record);
    *state = !is_transfer ? states[status] : is_output ? WATCHED_OUTPUT : WATCHED_INPUT;
    return is_transfer || status;
}

static void note(const struct log_record *record, void *context)
{
    struct tracker *tracker = context;
    enum watched_state state = WATCHED_IDLE;
    if (record->job.cluster < tracker->first_cluster || !state_after(record, &state))
        return;
    const struct watched_cluster *dag = tracker->reading->dag;
    if (dag && record->job.cluster < dag->id) /* of an earlier run */
        return;
    struct watched_cluster *cluster = tracker_cluster(tracker, record->job.cluster);
    if (tracker->only_named && !cluster->is_named && !dag)
        return;
    if (dag && dag->batch_name && !cluster->batch_name)
        cluster->batch_name = xstrdup(dag->batch_name);
    struct watched_job *job = intmap_get(&cluster->jobs, (uint64_t)record->job.proc);
    if (job) {
        cluster->counts[job->state]--;
    } else {
        job = NEW(struct watched_job);
        (void)intmap_put(&cluster->jobs, (uint64_t)record->job.proc, job);
    }
    *job = (struct watched_job){record->job.proc, state};
    cluster->counts[state]++;
    cluster->log = cluster->log ? cluster->log : tracker->reading->path;
    cluster->changed_at = clock_wall_seconds();
    if (!tracker->times_by_reading && !watched_state_is_active(state))
        (void)log_record_time(record, cluster->changed_at, &cluster->changed_at);
}

/* A DAG that has just been submitted has yet to make its log. */
static void add_nodes_logs(struct tracker *tracker)
{
    VEC_FOREACH (place, &tracker->clusters) {
        struct watched_cluster *dag = *place;
        AUTO_FREE char *real = dag->nodes_log ? realpath(dag->nodes_log, NULL) : NULL;
        struct error ignored;
        if (!real || !tracker_add_log(tracker, real, &ignored))
            continue;
        VEC_FOREACH (log, &tracker->logs)
            if (text_equal(log->path, real))
                log->dag = dag;
        free(TAKE(dag->nodes_log));
    }
}

bool tracker_update(struct tracker *tracker, struct error *err)
{
    add_nodes_logs(tracker);
    VEC_FOREACH (log, &tracker->logs) {
        tracker->reading = log;
        if (!log_follower_drain(log->follower, note, tracker, err))
            return false;
    }
    return true;
}
