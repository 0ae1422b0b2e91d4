#include "access/policy/watch.h"

#include "access/journal.h"
#include "access/placing/attempt.h"
#include "access/placing/report.h"
#include "access/policy/deferral.h"
#include "access/sweep.h"
#include "base/clock.h"
#include "base/heap.h"
#include "service/alarm.h"

enum {
    RECHECK_SECONDS = 2,
    WAITING_CHECKS_PER_SECOND = 50000, /* beyond this, waiting jobs are looked at less often */
    FURTHEST_SECONDS = 3600,           /* the wall clock may step, so no deadline is trusted for long */
};

struct watch {
    struct access *access;
    struct policy *policy;
    struct heap due;
    struct alarm *alarm;
    struct sweep *rechecking;
};

static bool due_before(const void *a, const void *b)
{
    return ((const struct job *)a)->watch_due < ((const struct job *)b)->watch_due;
}

static void run_due(void *context)
{
    struct watch *watch = context;
    int64_t now = clock_steady_ms();
    struct job *job = NULL;
    for (size_t steps = 1;
         (job = heap_first(&watch->due)) && job->watch_due <= now / 1000 && !slice_is_over(now, steps);
         steps++) {
        heap_remove(&watch->due, job);
        job_settle(watch->access, job);
    }
    if (job)
        alarm_within(watch->alarm, (int64_t)job->watch_due * 1000 - now);
}

struct watch *watch_new(struct access *access)
{
    struct watch *watch = NEW(struct watch);
    watch->access = access;
    watch->policy = policy_new(access->service->config);
    watch->due = HEAP_OF(struct job, watch_place, due_before);
    watch->alarm = alarm_new(access->service->loop, run_due, watch);
    return watch;
}

void watch_free(struct watch *watch)
{
    policy_free(watch->policy);
    heap_release(&watch->due);
    alarm_free(watch->alarm);
    sweep_free(watch->rechecking);
    free(watch);
}

static enum sweep_step recheck_job(struct job *job, void *context)
{
    const struct watch *watch = context;
    job_settle(watch->access, job);
    return SWEEP_GO_ON;
}

static bool after_rechecking(bool finished, void *context)
{
    struct watch *watch = context;
    if (finished)
        sweep_free(TAKE(watch->rechecking));
    return !finished;
}

void watch_reconfigure(struct watch *watch)
{
    static const struct sweep_visitor visitor = {.visit = recheck_job, .after_slice = after_rechecking};
    policy_free(watch->policy);
    watch->policy = policy_new(watch->access->service->config);
    sweep_free(watch->rechecking);
    watch->rechecking = sweep_start(watch->access, (struct selection){0}, &visitor, watch);
}

static void schedule(struct watch *watch, struct job *job, const struct verdict *verdict, int64_t now)
{
    if (!verdict->reads_clock && !verdict->deadline) {
        watch_forget(watch, job);
        return;
    }
    int64_t delay =
        verdict->deadline ? MAX(MIN(verdict->deadline - now, FURTHEST_SECONDS), 1) : FURTHEST_SECONDS;
    int64_t crowding = job->attempt ? 0 : (int64_t)watch->due.entries.count / WAITING_CHECKS_PER_SECOND;
    if (verdict->reads_clock)
        delay = MIN(delay, RECHECK_SECONDS + crowding);
    job->watch_due = (uint32_t)(clock_steady_ms() / 1000 + delay);
    heap_update(&watch->due, job);
    alarm_within(watch->alarm, delay * 1000);
}

/* The job may take long to stop, and another rule may come true meanwhile. */
static void vacate(struct access *access, const struct job *job, struct verdict *verdict)
{
    if (job->attempt && !job->attempt->stopping)
        attempt_vacate(access, job->attempt, STOP_GRACEFUL,
                       (struct hold){verdict->reason, verdict->hold_code, verdict->hold_subcode});
    verdict->reads_clock = true;
}

/* For a job that policy leaves waiting. Returns false if it waits no longer. */
static bool keep_waiting(struct access *access, struct job *job, int64_t now, struct verdict *verdict)
{
    if (classad_get_bool(job->ad, ATTR("IsNoopJob"), false)) {
        report_without_running(access, job);
        return false;
    }
    bool changed = false;
    struct error why;
    struct verdict deferral = deferral_review(job->ad, now, &changed, &why);
    if (deferral.action == VERDICT_HOLD) {
        job_hold(access, job, (struct hold){deferral.reason, deferral.hold_code, 0});
        return false;
    }
    if (changed)
        journal_save_job(access->journal, job);
    if (deferral.deadline)
        verdict_add_deadline(verdict, deferral.deadline);
    verdict->rests |= deferral.rests;
    return true;
}

bool watch_apply(struct watch *watch, struct job *job)
{
    struct access *access = watch->access;
    int64_t now = clock_wall_seconds();
    /* This ends, because policy never releases a job in the second in which it was held. */
    for (;;) {
        struct verdict verdict = policy_periodic(watch->policy, job->ad, job->status, now);
        if (verdict.action == VERDICT_HOLD) {
            job_hold(access, job, (struct hold){verdict.reason, verdict.hold_code, verdict.hold_subcode});
        } else if (verdict.action == VERDICT_RELEASE) {
            job_release(access, job, verdict.reason);
        } else if (verdict.action == VERDICT_REMOVE) {
            job_remove(access, job, verdict.reason);
        } else if (job->status != JOB_IDLE || job->attempt || keep_waiting(access, job, now, &verdict)) {
            if (verdict.action == VERDICT_VACATE)
                vacate(access, job, &verdict);
            job->resting = verdict.rests;
            schedule(watch, job, &verdict, now);
            return verdict.leaves;
        }
    }
}

void watch_forget(struct watch *watch, struct job *job)
{
    heap_remove(&watch->due, job);
}

struct policy *watch_policy(const struct watch *watch)
{
    return watch->policy;
}
