#include "access/lifecycle.h"

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/placing/attempt.h"
#include "access/placing/classes.h"
#include "access/placing/demand.h"
#include "access/placing/failed_starts.h"
#include "access/policy/watch.h"
#include "access/requests/actions.h"
#include "access/tally.h"
#include "access/users/notification.h"
#include "access/users/outbox.h"
#include "access/users/spool.h"
#include "access/workflows.h"
#include "base/clock.h"

static struct submitter *submitter_of(struct queue *queue, const struct classad *ad)
{
    const char *user = classad_get_string(ad, ATTR("User"), "");
    const char *group = classad_get_string(ad, ATTR("AccountingGroup"), "");
    if (!*group)
        return queue_submitter(queue, user);
    AUTO_FREE char *name = xasprintf("%.200s%s", group, strchrnul(user, '@'));
    return queue_submitter(queue, name);
}

void job_account(struct access *access, struct job *job)
{
    struct cluster *cluster = job->cluster;
    if (!cluster->submitter)
        cluster->submitter = submitter_of(access->queue, cluster->ad);
    struct submitter *submitter = classad_overrides(job->ad, ATTR("AccountingGroup"))
                                      ? submitter_of(access->queue, job->ad)
                                      : cluster->submitter;
    int64_t status = classad_get_int(job->ad, ATTR("JobStatus"), JOB_IDLE);
    queue_count_job(access->queue, job,
                    status >= JOB_IDLE && status < JOB_STATUS_END ? (enum job_status)status : JOB_HELD,
                    submitter);
    demand_totals_changed(access->demand);
}

void job_set_status(struct access *access, struct job *job, enum job_status status)
{
    classad_set_int(job->ad, ATTR("LastJobStatus"), job->status);
    classad_set_int(job->ad, ATTR("JobStatus"), status);
    classad_set_int(job->ad, ATTR("EnteredCurrentStatus"), clock_wall_seconds());
    queue_count_job(access->queue, job, status, job->submitter);
    demand_totals_changed(access->demand);
    journal_save_job(access->journal, job);
    workflows_note_change(access->workflows, job);
}

void job_hold(struct access *access, struct job *job, struct hold hold)
{
    /* The reason may be borrowed from the evaluator or from the ad, and both are used below. */
    AUTO_FREE char *reason = xstrdup(hold.reason);
    if (job->attempt)
        attempt_abandon(access, job->attempt, (struct hold){reason, hold.code, hold.subcode});
    if (job->status == JOB_IDLE && hold.code != HOLD_USER_REQUEST)
        job_ad_increment(job->ad, ATTR("NumSystemHolds"));
    job_set_status(access, job, JOB_HELD);
    classad_set_string(job->ad, ATTR("HoldReason"), reason);
    classad_set_int(job->ad, ATTR("HoldReasonCode"), hold.code);
    classad_set_int(job->ad, ATTR("HoldReasonSubCode"), hold.subcode);
    tally_hold(access, job->ad);
    failed_starts_forget(job->ad);
    outbox_add(access->outbox, job, (struct log_event){.type = EVENT_HELD, .reason = reason});
    notify(access, job, OCCASION_HOLD);
}

static void end_hold(struct classad *ad)
{
    job_ad_rename(ad, ATTR("HoldReason"), ATTR("LastHoldReason"));
    job_ad_rename(ad, ATTR("HoldReasonCode"), ATTR("LastHoldReasonCode"));
    job_ad_rename(ad, ATTR("HoldReasonSubCode"), ATTR("LastHoldReasonSubCode"));
}

void job_release_silently(struct access *access, struct job *job, const char *reason)
{
    classad_set_string(job->ad, ATTR("ReleaseReason"), reason);
    end_hold(job->ad);
    job_set_status(access, job, JOB_IDLE);
}

void job_release(struct access *access, struct job *job, const char *reason)
{
    job_release_silently(access, job, reason);
    outbox_add(access->outbox, job, (struct log_event){.type = EVENT_RELEASED, .reason = reason});
}

void job_log_removal(struct access *access, const struct job *job)
{
    const char *reason = classad_get_string(job->ad, ATTR("RemoveReason"), NULL);
    outbox_add(access->outbox, job, (struct log_event){.type = EVENT_ABORTED, .reason = reason});
}

void job_remove(struct access *access, struct job *job, const char *reason)
{
    bool had_ended = job->status == JOB_COMPLETED;
    classad_set_string(job->ad, ATTR("RemoveReason"), reason);
    end_hold(job->ad);
    if (job->attempt)
        attempt_abandon(access, job->attempt, (struct hold){reason, VACATE_JOB_REMOVED, 0});
    job_set_status(access, job, JOB_REMOVED);
    if (!job->attempt && !had_ended)
        job_log_removal(access, job);
}

static void retire(struct access *access, struct job *job)
{
    watch_forget(access->watch, job);
    journal_retire_job(access->journal, job);
    spool_forget(access->spool, job);
}

/* A DAG's nodes go with it. Its job stays until they have, so that a crash cannot leave them behind. */
static bool is_removing_others(struct access *access, struct job *job)
{
    if (job->status == JOB_REMOVED && !job->removes_others)
        job->removes_others = actions_remove_others(access, job);
    return job->removes_others && !job->has_removed_others;
}

void job_force_out(struct access *access, struct job *job)
{
    if (job->attempt)
        attempt_write_off(access, job->attempt, "the job was removed by force");
    if (job->departure == DEPARTURE_COMMITTING)
        return;
    (void)is_removing_others(access, job);
    retire(access, job);
}

static void leave_after_logs(struct access *access, uint64_t key, uint64_t first_kind);

static void leave(struct access *access, struct job *job, enum log_kind first_kind)
{
    job->departure = DEPARTURE_AWAITING_LOG;
    for (enum log_kind kind = first_kind; kind < LOG_OF_SITE; kind++) {
        const char *log = outbox_target(access->outbox, job, kind).path;
        if (log && outbox_await(job->cluster->owner, log, PATIENCE_WHILE_IT_MAY_HEAL, leave_after_logs,
                                job_key(job), kind + 1))
            return;
    }
    retire(access, job);
}

static void leave_after_logs(struct access *access, uint64_t key, uint64_t first_kind)
{
    struct job *job = queue_find(access->queue, key);
    if (job && job->departure == DEPARTURE_AWAITING_LOG)
        leave(access, job, (enum log_kind)first_kind);
}

void job_settle(struct access *access, struct job *job)
{
    if (job->departure != DEPARTURE_NONE)
        return;
    bool leaves = watch_apply(access->watch, job);
    classes_update_job(access->classes, job);
    workflows_note_change(access->workflows, job);
    if (job->attempt || !job_is_finished(job) || is_removing_others(access, job))
        return;
    if (leaves)
        leave(access, job, LOG_OF_JOB);
    else
        workflows_note_end(access->workflows, job);
}
