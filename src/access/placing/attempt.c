#include "access/placing/attempt.h"

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/placing/black_holes.h"
#include "access/placing/local_jobs.h"
#include "access/placing/match_expansion.h"
#include "access/policy/deferral.h"
#include "access/tally.h"
#include "access/users/outbox.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/pack.h"
#include "service/alarm.h"

enum {
    USUAL_LEASE_SECONDS = 2400,
    SHORTEST_LEASE_SECONDS = 20,
    LONGEST_LEASE_SECONDS = 365 * 24 * 3600,
    LONGEST_WAIT_SECONDS = 60 /* between looks at the wall clock, which may step */
};

static struct attempt *find(const struct access *access, uint64_t key, uint64_t number)
{
    const struct job *job = queue_find(access->queue, key);
    return job && job->attempt && job->attempt->number == number ? job->attempt : NULL;
}

static void send_stop(const struct attempt *attempt)
{
    if (attempt->stopping && attempt->launched && attempt->claim)
        conn_send(attempt->machine->conn, MSG(stop_job, .claim = attempt->claim_id,
                                              .job = job_id_of(attempt->job), .attempt = attempt->number,
                                              .mode = attempt->stop_mode, .status = attempt->job->status));
}

static void launch_when_due(void *context)
{
    struct attempt *attempt = context;
    struct access *access = attempt->machine->access;
    int64_t early = attempt->launch_at - clock_wall_seconds();
    if (attempt->stopping || !attempt->claim) {
        attempt_write_off(access, attempt, "it was stopped before it was sent");
    } else if (early > 0) {
        attempt->wait = attempt->wait ?: alarm_new(access->service->loop, launch_when_due, attempt);
        alarm_within(attempt->wait, 1000 * MIN(early, LONGEST_WAIT_SECONDS));
    } else {
        alarm_free(TAKE(attempt->wait));
        attempt->launched = true;
        claim_send_job(attempt->claim);
    }
}

static void launch(struct access *access, uint64_t key, uint64_t number)
{
    struct attempt *attempt = find(access, key, number);
    if (attempt)
        launch_when_due(attempt);
}

/* One user's next_job_start_delay holds up no other's jobs. */
static int64_t plan_launch(struct access *access, const struct job *job, const struct machine *machine)
{
    struct owner *owner = job->cluster->owner;
    int64_t deferred = deferral_time(job->ad), delay = job_ad_seconds(job->ad, ATTR("NextJobStartDelay"));
    if (deferred || machine->is_local)
        return deferred;
    int64_t at = owner->next_start_at;
    if (delay)
        owner->next_start_at = MAX(at, clock_wall_seconds()) +
                               MIN(delay, config_int(access->service->config, KNOB_MAX_NEXT_JOB_START_DELAY));
    return at;
}

static void record_start(struct access *access, struct classad *ad)
{
    int64_t now = clock_wall_seconds();
    if (!classad_copy_attr(ad, ATTR("JobLastStartDate"), ad, ATTR("JobCurrentStartDate"))) {
        classad_set_int(ad, ATTR("JobStartDate"), now);
        classad_set_int(ad, ATTR("FirstJobMatchDate"), now);
        classad_set_int(ad, ATTR("InitialWaitDuration"), MAX(now - job_ad_seconds(ad, ATTR("QDate")), 0));
    }
    classad_set_int(ad, ATTR("JobCurrentStartDate"), now);
    classad_delete(ad, ATTR("JobCurrentStartExecutingDate"));
    classad_delete(ad, ATTR("UncommittedSuspensionTime"));
    classad_set_int(ad, ATTR("LastMatchTime"), now);
    classad_set_int(ad, ATTR("ShadowBday"), now);
    classad_set_int(ad, ATTR("CurrentHosts"), 1);
    classad_set_real(ad, ATTR("RemoteUserCpu"), 0);
    classad_set_real(ad, ATTR("RemoteSysCpu"), 0);
    job_ad_increment(ad, ATTR("NumJobMatches"));
    job_ad_increment(ad, ATTR("JobRunCount"));
    job_ad_name_globally(access->evaluator, ad);
}

bool attempt_begin(struct access *access, struct job *job, struct claim *claim)
{
    struct error err;
    if (!match_expand(access->evaluator, claim->offer.slot, &job->cluster->templates, job->ad, &err)) {
        job_hold(access, job, (struct hold){.reason = err.text});
        job_settle(access, job);
        return false;
    }
    match_record(&claim->offer, access->evaluator, job->ad);
    record_start(access, job->ad);
    int64_t lease = classad_get_int(job->ad, ATTR("JobLeaseDuration"), USUAL_LEASE_SECONDS);

    struct attempt *attempt = NEW(struct attempt);
    *attempt = (struct attempt){
        .job = job,
        .claim = claim,
        .number = (uint64_t)job_ad_increment(job->ad, ATTR("NumShadowStarts")),
        .claim_id = claim->id,
        .launch_at = plan_launch(access, job, claim->machine),
        .lease_ms = 1000 * MAX(MIN(lease, LONGEST_LEASE_SECONDS), SHORTEST_LEASE_SECONDS),
    };
    job->attempt = claim->attempt = attempt;
    claim->starts++;
    machine_add_attempt(claim->machine, attempt);
    if (!claim->machine->is_local)
        black_holes_begin(access->black_holes, attempt);
    job_set_status(access, job, JOB_RUNNING);
    journal_after_commit(access->journal, launch, job_key(job), attempt->number);
    job_settle(access, job);
    return true;
}

void attempt_resume(struct attempt *attempt, struct claim *claim)
{
    attempt->claim = claim;
    claim->attempt = attempt;
    attempt->has_news = true;
    send_stop(attempt);
}

static void send_ad(struct access *access, uint64_t key, uint64_t number)
{
    const struct attempt *attempt = find(access, key, number);
    if (!attempt || !attempt->launched || !attempt->claim)
        return;
    AUTO_AD struct classad *ad = match_expanded_ad(attempt->job->ad, &attempt->job->cluster->templates);
    conn_send(attempt->machine->conn, MSG(job_update, .claim = attempt->claim_id,
                                          .job = job_id_of(attempt->job), .attempt = number, .ad = ad));
}

void attempt_share_ad(struct access *access, struct attempt *attempt)
{
    attempt->has_news = false;
    journal_after_commit(access->journal, send_ad, job_key(attempt->job), attempt->number);
}

static void end_suspension(struct classad *ad)
{
    int64_t since = classad_get_int(ad, ATTR("LastSuspensionTime"), 0);
    if (since <= 0)
        return;
    int64_t seconds = MAX(clock_wall_seconds() - since, 0);
    job_ad_add_int(ad, ATTR("CumulativeSuspensionTime"), seconds);
    job_ad_add_int(ad, ATTR("UncommittedSuspensionTime"), seconds);
    classad_set_int(ad, ATTR("LastSuspensionTime"), 0);
}

void attempt_set_suspended(struct access *access, struct attempt *attempt, bool suspended)
{
    struct job *job = attempt->job;
    if (attempt->abandoned || suspended == (job->status == JOB_SUSPENDED))
        return;
    if (suspended) {
        job_ad_increment(job->ad, ATTR("TotalSuspensions"));
        classad_set_int(job->ad, ATTR("LastSuspensionTime"), clock_wall_seconds());
    } else {
        end_suspension(job->ad);
    }
    job_set_status(access, job, suspended ? JOB_SUSPENDED : JOB_RUNNING);
    outbox_add(access->outbox, job,
               (struct log_event){.type = suspended ? EVENT_SUSPENDED : EVENT_UNSUSPENDED});
    attempt_share_ad(access, attempt);
}

static void send_committed_stop(struct access *access, uint64_t key, uint64_t number)
{
    const struct attempt *attempt = find(access, key, number);
    if (attempt && attempt->wait)
        alarm_within(attempt->wait, 0);
    else if (attempt)
        send_stop(attempt);
}

void attempt_note_vacate(struct classad *ad, struct hold why)
{
    classad_set_string(ad, ATTR("VacateReason"), why.reason);
    classad_set_int(ad, ATTR("VacateReasonCode"), why.code);
    classad_set_int(ad, ATTR("VacateReasonSubCode"), why.subcode);
}

void attempt_vacate(struct access *access, struct attempt *attempt, enum stop_mode mode, struct hold why)
{
    attempt_note_vacate(attempt->job->ad, why);
    if (!attempt->stopping || mode == STOP_FAST)
        attempt->stop_mode = mode;
    attempt->stopping = true;
    journal_save_job(access->journal, attempt->job);
    journal_after_commit(access->journal, send_committed_stop, job_key(attempt->job), attempt->number);
}

/* The eviction is logged now, because the hold that follows must not wait for a machine that may be silent.
 */
void attempt_abandon(struct access *access, struct attempt *attempt, struct hold why)
{
    if (attempt->abandoned)
        return;
    attempt->abandoned = true;
    bool is_gentle = why.code != VACATE_JOB_REMOVED ||
                     classad_get_bool(attempt->job->ad, ATTR("WantGracefulRemoval"),
                                      config_bool(access->service->config, KNOB_GRACEFULLY_REMOVE_JOBS));
    attempt_vacate(access, attempt, is_gentle ? STOP_GRACEFUL : STOP_FAST, why);
    if (!(attempt->stages & STAGE_EXECUTING))
        return;
    tally_vacate(access, attempt->job->ad);
    int64_t now = clock_wall_seconds();
    int64_t began = classad_get_int(attempt->job->ad, ATTR("JobCurrentStartExecutingDate"), now);
    outbox_add(access->outbox, attempt->job,
               (struct log_event){.type = EVENT_EVICTED,
                                  .reason = why.reason,
                                  .running_seconds = began > 0 && began < now ? now - began : 0});
}

void attempt_free(struct attempt *attempt)
{
    if (attempt->claim)
        attempt->claim->attempt = NULL;
    black_holes_end(attempt->machine->access->black_holes, attempt);
    attempt->job->attempt = NULL;
    alarm_free(attempt->wait);
    LIST_REMOVE(attempt, link);
    free(attempt);
}

void attempt_close(struct access *access, struct attempt *attempt)
{
    struct job *job = attempt->job;
    struct classad *ad = job->ad;
    double now = (double)clock_wall_seconds();
    double seconds = MAX(now - classad_get_real(ad, ATTR("JobCurrentStartDate"), now), 0);
    classad_set_real(ad, ATTR("LastRemoteWallClockTime"), seconds);
    job_ad_add_real(ad, ATTR("RemoteWallClockTime"), seconds);
    job_ad_add_real(ad, ATTR("CumulativeSlotTime"),
                    seconds * classad_get_real(ad, ATTR("CpusProvisioned"), 1));
    classad_set_int(ad, ATTR("CurrentHosts"), 0);
    end_suspension(ad);
    classad_inherit(ad, ATTR("SuspendedByUser"));
    job_ad_rename(ad, ATTR("RemoteHost"), ATTR("LastRemoteHost"));
    classad_delete(ad, ATTR("RemoteSlotID"));
    classad_delete(ad, ATTR("ShadowBday"));
    tally_transferring(ad, 0);
    if (attempt->machine->is_local)
        local_jobs_review(access->local_jobs);
    attempt_free(attempt);
    journal_save_job(access->journal, job);
    if (job->status == JOB_REMOVED)
        job_log_removal(access, job);
}

void attempt_write_off(struct access *access, struct attempt *attempt, const char *reason)
{
    struct job *job = attempt->job;
    if (attempt->launched)
        log_info("job " JOB_ID_FORMAT " on %s: %s", JOB_ID_ARGS(job_id_of(job)), attempt->machine->name,
                 reason);
    if (!attempt->abandoned && attempt->stages & STAGE_EXECUTING) {
        if (!attempt->stopping)
            attempt_note_vacate(job->ad, (struct hold){.reason = reason});
        tally_vacate(access, job->ad);
        outbox_add(access->outbox, job, (struct log_event){.type = EVENT_EVICTED, .reason = reason});
    }
    if (!attempt->abandoned)
        job_set_status(access, job, JOB_IDLE);
    if (attempt->claim)
        claim_release(attempt->claim);
    attempt_close(access, attempt);
    job_settle(access, job);
}

void attempt_encode(const struct attempt *attempt, struct buffer *out)
{
    pack_text(out, attempt->machine->name);
    pack_uint(out, attempt->number);
    pack_uint(out, attempt->claim_id);
    pack_int(out, attempt->lease_ms);
    pack_uint(out, attempt->stages);
    pack_uint(out, attempt->stopping);
    pack_uint(out, attempt->stop_mode);
    pack_uint(out, attempt->abandoned);
    pack_int(out, attempt->checkpoints);
}

bool attempt_restore(struct access *access, struct job *job, struct bytes stored, struct error *err)
{
    struct unpacker in = unpacker_of(stored);
    const char *machine = unpack_text(&in);
    struct attempt attempt = {.job = job, .launched = true};
    attempt.number = unpack_uint(&in);
    attempt.claim_id = unpack_uint(&in);
    attempt.lease_ms = unpack_int(&in);
    attempt.stages = unpack_uint(&in);
    attempt.stopping = unpack_uint(&in);
    attempt.stop_mode = (enum stop_mode)unpack_uint(&in);
    attempt.abandoned = unpack_uint(&in);
    attempt.checkpoints = unpack_int(&in);
    if (in.failed)
        return error_set(err, ERROR_INVALID, "its attempt is damaged");
    job->attempt = xmemdup(&attempt, sizeof attempt);
    machine_add_attempt(machines_get(access->machines, machine), job->attempt);
    return true;
}
