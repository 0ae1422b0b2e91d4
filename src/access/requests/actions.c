#include "access/requests/actions.h"

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/placing/attempt.h"
#include "access/placing/failed_starts.h"
#include "access/submission/materializer.h"
#include "access/sweep.h"
#include "access/tally.h"
#include "base/pack.h"

enum {
    LONGEST_REASON = 1000,
    LOT_JOBS = 5000,
    MOST_OPEN_LOTS = 3
};

struct order;
typedef enum job_outcome action_function(struct access *access, struct job *job, const struct order *order);

struct order {
    struct client *client;
    action_function *apply;
    struct expr *constraint;
    bool names_jobs;
    char *reason;
    int64_t subcode;
    struct classad *changes;
    int64_t priority_change;
    bool is_dry_run;
    struct sweep *sweep;
    int32_t locked_cluster;
    bool has_changed_latent;
    uint64_t cause; /* the key of the job whose removal this follows, or 0 */
    struct msg_acted counts;
    struct buffer outcomes;
    size_t outcomes_wanted;
    uint64_t in_lots; /* of the jobs that are done */
    int open_lots;    /* not yet committed */
};

static enum job_outcome hold(struct access *access, struct job *job, const struct order *order)
{
    struct hold why = {order->reason, HOLD_USER_REQUEST, order->subcode};
    if (job->latent)
        return latent_hold(access, job, why) ? OUTCOME_DONE : OUTCOME_ALREADY_DONE;
    /* The user's hold replaces any other, so that no policy releases the job. */
    if (job->status == JOB_HELD &&
        (classad_get_int(job->ad, ATTR("HoldReasonCode"), 0) == HOLD_USER_REQUEST ||
         job_ad_awaits_input(job->ad)))
        return OUTCOME_ALREADY_DONE;
    if (job_is_finished(job))
        return OUTCOME_WRONG_STATE;
    job_hold(access, job, why);
    return OUTCOME_DONE;
}

static enum job_outcome release(struct access *access, struct job *job, const struct order *order)
{
    if (job->latent)
        return latent_release(access, job) ? OUTCOME_DONE : OUTCOME_WRONG_STATE;
    if (job->status != JOB_HELD || job_ad_awaits_input(job->ad))
        return OUTCOME_WRONG_STATE;
    job_release(access, job, order->reason);
    return OUTCOME_DONE;
}

static enum job_outcome remove_job(struct access *access, struct job *job, const struct order *order)
{
    if (job->status == JOB_REMOVED)
        return OUTCOME_ALREADY_DONE;
    if (job->departure == DEPARTURE_COMMITTING)
        return OUTCOME_WRONG_STATE;
    if (job->latent)
        journal_retire_job(access->journal, job);
    else if (job->departure == DEPARTURE_AWAITING_LOG)
        job_force_out(access, job); /* it has completed, and history must say so */
    else
        job_remove(access, job, order->reason);
    return OUTCOME_DONE;
}

static enum job_outcome force_remove(struct access *access, struct job *job, const struct order *order)
{
    (void)order;
    if (job->status != JOB_REMOVED)
        return OUTCOME_WRONG_STATE;
    job_force_out(access, job);
    return OUTCOME_DONE;
}

static enum job_outcome vacate_with(struct access *access, struct job *job, enum stop_mode mode)
{
    if (!job->attempt || job->attempt->abandoned)
        return OUTCOME_WRONG_STATE;
    attempt_vacate(access, job->attempt, mode, (struct hold){"Job vacated by schedd", VACATE_BY_REQUEST, 0});
    return OUTCOME_DONE;
}

static enum job_outcome vacate(struct access *access, struct job *job, const struct order *order)
{
    (void)order;
    return vacate_with(access, job, STOP_GRACEFUL);
}

static enum job_outcome vacate_fast(struct access *access, struct job *job, const struct order *order)
{
    (void)order;
    return vacate_with(access, job, STOP_FAST);
}

static enum job_outcome set_suspension(struct access *access, struct job *job, bool suspends)
{
    if (!job->attempt || job->attempt->stopping || job->attempt->stages & STAGE_OUTPUT_STARTED)
        return OUTCOME_WRONG_STATE;
    if (suspends == classad_get_bool(job->ad, ATTR("SuspendedByUser"), false))
        return suspends || job->status != JOB_SUSPENDED ? OUTCOME_ALREADY_DONE : OUTCOME_WRONG_STATE;
    classad_set_bool(job->ad, ATTR("SuspendedByUser"), suspends);
    journal_save_job(access->journal, job);
    attempt_share_ad(access, job->attempt);
    return OUTCOME_DONE;
}

static enum job_outcome suspend(struct access *access, struct job *job, const struct order *order)
{
    (void)order;
    return set_suspension(access, job, true);
}

static enum job_outcome resume(struct access *access, struct job *job, const struct order *order)
{
    (void)order;
    return set_suspension(access, job, false);
}

static const struct {
    action_function *apply;
    const char *usual_reason;
} actions[ACTION_COUNT] = {
    [ACTION_HOLD] = {hold, "via condor_hold"},
    [ACTION_RELEASE] = {release, "via condor_release"},
    [ACTION_REMOVE] = {remove_job, "via condor_rm"},
    [ACTION_FORCE_REMOVE] = {force_remove, ""},
    [ACTION_VACATE] = {vacate, ""},
    [ACTION_VACATE_FAST] = {vacate_fast, ""},
    [ACTION_SUSPEND] = {suspend, ""},
    [ACTION_CONTINUE] = {resume, ""},
};

static int64_t within_32_bits(int64_t number)
{
    return MIN(MAX(number, INT32_MIN), INT32_MAX);
}

static enum job_outcome edit_job(struct access *access, struct job *job, const struct order *order)
{
    if (job->departure != DEPARTURE_NONE || !job_ad_has_room(job->ad, order->changes))
        return OUTCOME_WRONG_STATE;
    if (order->is_dry_run)
        return OUTCOME_DONE;
    failed_starts_forget(job->ad); /* the edit may be the cure */
    classad_update(job->ad, order->changes);
    if (order->priority_change)
        classad_set_int(job->ad, ATTR("JobPrio"),
                        within_32_bits(within_32_bits(classad_get_int(job->ad, ATTR("JobPrio"), 0)) +
                                       order->priority_change));
    if (!job->latent)
        job_account(access, job);
    journal_save_job(access->journal, job);
    if (job->attempt)
        attempt_share_ad(access, job->attempt);
    return OUTCOME_DONE;
}

static void lock_cluster(struct order *order, int32_t cluster)
{
    if (cluster == order->locked_cluster)
        return;
    materializer_lock(order->client->access, order->locked_cluster, -1);
    materializer_lock(order->client->access, order->locked_cluster = cluster, +1);
}

static void order_free(void *request)
{
    struct order *order = request;
    sweep_free(order->sweep);
    expr_unref(order->constraint);
    classad_unref(order->changes);
    buffer_release(&order->outcomes);
    free(order->reason);
    free(order);
}

static const struct request_kind ordering = {.release = order_free, .outlives_client = true};

static bool is_locked(const struct job *job, const struct order *order)
{
    const struct config *config = order->client->access->service->config;
    bool is_administrator = order->client->is_administrator;
    return (order->changes && job_ad_locks_any(config, job->ad, order->changes, is_administrator)) ||
           (order->priority_change && job_ad_is_locked(config, job->ad, ATTR("JobPrio"), is_administrator));
}

static void count(struct order *order, const struct job *job, enum job_outcome outcome)
{
    order->counts.done += outcome == OUTCOME_DONE;
    order->counts.already_done += outcome == OUTCOME_ALREADY_DONE;
    order->counts.wrong_state += outcome == OUTCOME_WRONG_STATE;
    order->counts.denied += outcome == OUTCOME_DENIED;
    if (!order->outcomes_wanted)
        return;
    order->outcomes_wanted--;
    pack_uint(&order->outcomes, job_key(job));
    pack_uint(&order->outcomes, outcome);
}

static enum sweep_step visit(struct job *job, void *context)
{
    struct order *order = context;
    const struct client *client = order->client;
    struct access *access = client->access;
    const struct cluster *cluster = job->cluster;
    lock_cluster(order, cluster->materializer ? cluster->id : 0);
    if (job->latent &&
        (job->departure != DEPARTURE_NONE ||
         !selection_has_cluster(sweep_selection(order->sweep), cluster->id, cluster->owner->name)))
        return SWEEP_GO_ON;
    if (order->constraint &&
        !value_to_bool(eval_expr(access->evaluator, order->constraint, job->ad, NULL), false))
        return SWEEP_GO_ON;
    if (!client->is_administrator && !text_equal(client->user, job->cluster->owner->name)) {
        if (order->names_jobs)
            count(order, job, OUTCOME_DENIED);
        return SWEEP_GO_ON;
    }
    if (is_locked(job, order)) {
        if (!job->latent)
            count(order, job, OUTCOME_DENIED);
        return SWEEP_GO_ON;
    }
    enum job_outcome result = order->apply(access, job, order);
    if (job->latent) {
        order->has_changed_latent |= result == OUTCOME_DONE;
        return SWEEP_GO_ON;
    }
    count(order, job, result);
    if (result == OUTCOME_DONE)
        job_settle(access, job);
    return SWEEP_GO_ON;
}

static void answer(struct access *access, uint64_t client_id, uint64_t unused)
{
    (void)unused;
    struct order *order = clients_find_request(access, client_id, &ordering);
    order->counts.outcomes = buffer_bytes(&order->outcomes);
    struct job *cause = queue_find(access->queue, order->cause);
    client_finish(order->client, MSG_FROM(acted, order->counts));
    if (cause) {
        cause->has_removed_others = true;
        job_settle(access, cause);
    }
}

static void on_lot_committed(struct access *access, uint64_t client_id, uint64_t unused)
{
    (void)unused;
    struct order *order = clients_find_request(access, client_id, &ordering);
    if (order->open_lots-- == MOST_OPEN_LOTS)
        sweep_resume(order->sweep);
}

/* A commit is sealed in one turn of the loop, so a sweep must not run far ahead of the disk. */
static bool may_go_on(struct order *order)
{
    if (order->counts.done - order->in_lots < LOT_JOBS)
        return true;
    order->in_lots = order->counts.done;
    journal_after_commit(order->client->access->journal, on_lot_committed, order->client->id, 0);
    return ++order->open_lots < MOST_OPEN_LOTS;
}

static bool after_slice(bool finished, void *context)
{
    struct order *order = context;
    if (!finished)
        return may_go_on(order);
    lock_cluster(order, 0);
    order->counts.done = order->counts.done ?: order->has_changed_latent;
    journal_after_commit(order->client->access->journal, answer, order->client->id, 0);
    return false;
}

static struct order *order_start(struct client *client, const char *targets, const char *constraint,
                                 action_function *apply, struct error *err)
{
    static const struct sweep_visitor visitor = {
        .visit = visit, .after_slice = after_slice, .includes_latent = true};
    struct expr *parsed = NULL;
    if (client->conn && !journal_check_space(client->access->journal, err))
        return NULL;
    if (*constraint && !(parsed = expr_parse(constraint, CLASSAD_OLD, err))) {
        error_prefix(err, "bad constraint");
        return NULL;
    }
    struct order *order = NEW(struct order);
    *order = (struct order){.client = client, .apply = apply, .constraint = parsed, .names_jobs = *targets};
    order->sweep = sweep_start(client->access, selection_parse(targets), &visitor, order);
    client_begin(client, &ordering, order);
    return order;
}

bool actions_start(struct client *client, const struct msg_act *act, struct error *err)
{
    if (act->action >= ACTION_COUNT)
        return error_set(err, ERROR_UNSUPPORTED,
                         "this access point does not know that action; it may be an older Kuntur");
    struct order *order = order_start(client, act->targets, act->constraint, actions[act->action].apply, err);
    if (!order)
        return false;
    order->reason = xasprintf("%.*s (by user %s)", LONGEST_REASON,
                              *act->reason ? act->reason : actions[act->action].usual_reason,
                              conn_peer(client->conn)->user);
    order->subcode = act->subcode;
    order->outcomes_wanted = act->itemize ? MOST_OUTCOMES : 0;
    return true;
}

bool actions_start_edit(struct client *client, const struct msg_edit *edit, struct error *err)
{
    if (!job_ad_check_edit(edit->changes, err))
        return false;
    struct order *order = order_start(client, edit->targets, edit->constraint, edit_job, err);
    if (!order)
        return false;
    order->is_dry_run = edit->dry_run;
    order->priority_change = within_32_bits(edit->priority_change);
    order->changes = classad_ref(edit->changes);
    job_ad_round_sizes(order->changes);
    return true;
}

bool actions_remove_others(struct access *access, const struct job *job)
{
    const char *constraint = classad_get_string(job->ad, ATTR("OtherJobRemoveRequirements"), "");
    if (!*constraint)
        return false;
    const char *owner = job->cluster->owner->name;
    struct client *client = clients_add_own(access, owner);
    struct order *order = order_start(client, owner, constraint, remove_job, &(struct error){0});
    if (!order) {
        client_finish(client, NULL);
        return false;
    }
    order->reason = xasprintf("removed together with job " JOB_ID_FORMAT, JOB_ID_ARGS(job_id_of(job)));
    order->cause = job_key(job);
    return true;
}
