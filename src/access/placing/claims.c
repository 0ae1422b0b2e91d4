#include "access/placing/claims.h"

#include "access/journal.h"
#include "access/placing/attempt.h"
#include "access/placing/black_holes.h"
#include "access/placing/classes.h"
#include "access/placing/demand.h"
#include "access/placing/match_expansion.h"
#include "access/placing/report.h"
#include "access/users/agents.h"
#include "service/alarm.h"

enum {
    /* Jobs that turn out not to be startable are held one by one, and a million must not stall the loop. */
    JOBS_TRIED = 64,
    HOLD_BACK_MS = 50, /* between looks at a machine that has reported no result */
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 5000
};

static void acknowledge_grant(struct claim *claim)
{
    if (claim->grant)
        demand_grant_seen(claim->machine->access->demand, claim->grant);
    claim->grant = 0;
}

static void stop_holding_back(struct claim *claim)
{
    if (claim->is_held_back)
        TAILQ_REMOVE(&claim->machine->held_back, claim, held_link);
    claim->is_held_back = false;
}

static void claim_free(struct claim *claim)
{
    stop_holding_back(claim);
    acknowledge_grant(claim);
    if (claim->attempt)
        claim->attempt->claim = NULL;
    alarm_free(claim->pause);
    slot_offer_release(&claim->offer);
    buffer_release(&claim->ticket);
    free(claim);
}

void claims_drop_all(struct machine *machine)
{
    struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&machine->claims, &at));)
        claim_free(claim);
    intmap_release(&machine->claims);
    alarm_free(TAKE(machine->probation));
    pacer_withdraw(net_pacer(machine->access->service->net), &machine->review);
    classad_unref(TAKE(machine->base_slot));
    machine->cluster_id = 0;
}

static void send_release(struct access *access, uint64_t machine_id, uint64_t claim_id)
{
    struct machine *machine = machines_find(access->machines, machine_id);
    struct claim *claim = machine ? intmap_get(&machine->claims, claim_id) : NULL;
    if (!claim || !claim->released)
        return;
    conn_send(machine->conn, MSG(claim_release, .claim = claim_id));
    claim_free(intmap_remove(&machine->claims, claim_id));
}

static void release_after_commit(void *context)
{
    const struct claim *claim = context;
    journal_after_commit(claim->machine->access->journal, send_release, claim->machine->id, claim->id);
}

void claim_release(struct claim *claim)
{
    if (!claim->released)
        release_after_commit(claim);
    claim->released = true;
}

/* The manager would grant the slot again at once, and a broken machine would fail thousands of starts a
 * second. While the claim is kept, the job goes elsewhere. */
static void release_after_failure(struct claim *claim)
{
    struct machine *machine = claim->machine;
    machine->pause_ms = MIN(MAX(2 * machine->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    claim->released = true;
    claim->pause = alarm_new(machine->access->service->loop, release_after_commit, claim);
    alarm_within(claim->pause, machine->pause_ms);
}

/* A machine can offer a claim that the manager never granted, so its token is heeded here too. */
static bool is_admitted(const struct claim *claim, const struct job_class *class)
{
    return job_is_served(class->ad, conn_peer(claim->machine->conn)->serves) &&
           black_holes_admit(claim->machine->access->black_holes, class, claim->machine);
}

static bool class_fits(const struct job_class *class, void *context)
{
    const struct claim *claim = context;
    return slot_offer_suits(&claim->offer, claim->machine->access->evaluator, class->ad) &&
           is_admitted(claim, class);
}

/* For a claim without an attempt: starts the next job, or gives the claim back if there is none. */
static void claim_reuse(struct claim *claim)
{
    struct access *access = claim->machine->access;
    for (int tried = 0; tried < JOBS_TRIED && !access->stop_by && demand_room(access); tried++) {
        struct job_class *known = classes_find(access->classes, claim->class_id);
        const struct job_class *class = classes_best(
            claim->submitter, known && is_admitted(claim, known) ? known : NULL, class_fits, claim);
        if (!class)
            break;
        claim->class_id = class->id;
        if (attempt_begin(access, heap_first(&class->idle), claim))
            return;
    }
    claim_release(claim);
}

static void review_held_back(void *context);

static void review_when_paced(void *context)
{
    struct machine *machine = context;
    machine->review.work = review_held_back;
    machine->review.context = machine;
    pacer_run(net_pacer(machine->access->service->net), &machine->review);
}

/* While a claim is held back, its grant stands against the demand, so that no further slot is granted for it.
 */
static void start_unless_held_back(struct claim *claim)
{
    struct machine *machine = claim->machine;
    struct access *access = machine->access;
    const struct job_class *class = classes_find(access->classes, claim->class_id);
    if (!claim->released && class && black_holes_hold_back(access->black_holes, class, machine)) {
        if (!claim->is_held_back)
            TAILQ_INSERT_TAIL(&machine->held_back, claim, held_link);
        claim->is_held_back = true;
        machine->probation =
            machine->probation ?: alarm_new(access->service->loop, review_when_paced, machine);
        alarm_within(machine->probation, HOLD_BACK_MS);
        return;
    }
    stop_holding_back(claim);
    if (!claim->released)
        claim_reuse(claim);
    acknowledge_grant(claim);
}

static void review_held_back(void *context)
{
    const struct machine *machine = context;
    for (struct claim *claim = TAILQ_FIRST(&machine->held_back), *next = NULL; claim; claim = next) {
        next = TAILQ_NEXT(claim, held_link);
        start_unless_held_back(claim);
    }
}

struct claim *claim_new(struct machine *machine, uint64_t id, struct classad *slot)
{
    struct claim *claim = NEW(struct claim);
    claim->id = id;
    claim->machine = machine;
    claim->offer = slot_offer_of(slot, machine->access->service->config);
    intmap_put(&machine->claims, id, claim);
    return claim;
}

bool claims_offer(struct machine *machine, const struct msg_claim_offer *offer, struct error *err)
{
    if (intmap_get(&machine->claims, offer->claim))
        return error_set(err, ERROR_INVALID, "a claim was offered twice");
    struct access *access = machine->access;
    struct claim *claim = claim_new(machine, offer->claim, offer->slot);
    claim->submitter = strmap_get(queue_submitters(access->queue), offer->submitter);
    if (offer->resumed)
        return true;

    claim->class_id = offer->class_id;
    claim->grant = offer->grant;
    if (claim->submitter && offer->has_peers) {
        start_unless_held_back(claim);
        return true;
    }
    if (claim->submitter)
        claim_reuse(claim);
    else
        claim_release(claim);
    acknowledge_grant(claim);
    return true;
}

void claims_update(struct machine *machine, const struct msg_claim_update *update)
{
    struct claim *claim = intmap_get(&machine->claims, update->claim);
    if (!claim)
        return;
    slot_offer_release(&claim->offer);
    claim->offer = slot_offer_of(update->slot, machine->access->service->config);
    claim->class_id = 0;
}

void claims_report(struct machine *machine, const struct msg_job_report *report)
{
    struct access *access = machine->access;
    struct claim *claim = intmap_get(&machine->claims, report->claim);
    if (!claim || claim->released)
        return;
    const struct job *job = queue_find(access->queue, job_id_key(report->job));
    struct attempt *attempt = job ? job->attempt : NULL;
    if (!attempt || attempt->machine != machine || attempt->claim_id != claim->id ||
        attempt->number != report->attempt) {
        if (!claim->attempt)
            claim_release(claim);
        return;
    }
    if (!claim->attempt) {
        claim->submitter = job->submitter;
        attempt_resume(attempt, claim);
    }
    if (claim->attempt != attempt)
        return;
    report_apply(access, attempt, report);
    if (claim->attempt)
        return;
    if (!TAILQ_EMPTY(&machine->held_back))
        alarm_within(machine->probation, 0);
    if (report->outcome == OUTCOME_EXITED)
        machine->pause_ms = 0;
    if (report->outcome == OUTCOME_REFUSED || report->outcome == OUTCOME_MACHINE_FAULT)
        release_after_failure(claim);
    else if (report->reusable)
        claim_reuse(claim);
    else
        claim_release(claim);
}

void claim_send_job(struct claim *claim)
{
    const struct attempt *attempt = claim->attempt;
    const struct cluster *cluster = attempt->job->cluster;
    if (claim->owner != cluster->owner) {
        buffer_truncate(&claim->ticket, 0);
        agents_make_ticket(claim->machine->access, cluster->owner->name, claim->machine->name,
                           &claim->ticket);
    }
    bool same_cluster = claim->cluster_id == cluster->id;
    bool shares_cluster = !same_cluster && claim->machine->cluster_id == cluster->id;
    if (!same_cluster)
        claim->machine->cluster_id = cluster->id;
    claim->owner = cluster->owner;
    claim->cluster_id = cluster->id;
    AUTO_AD struct classad *ad = match_expanded_ad(attempt->job->ad, &cluster->templates);
    conn_send(claim->machine->conn,
              MSG(run_job, .claim = claim->id, .job = job_id_of(attempt->job), .attempt = attempt->number,
                  .same_cluster = same_cluster, .shares_cluster = shares_cluster,
                  .cluster = same_cluster || shares_cluster ? NULL : cluster->ad, .ad = ad,
                  .lease_ms = attempt->lease_ms, .ticket = buffer_bytes(&claim->ticket)));
}
