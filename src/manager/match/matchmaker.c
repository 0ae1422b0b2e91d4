/* matchmaker.c: a round. It takes in what has changed, grants what can be granted, and then recalls. */
#include <assert.h>

#include "base/log.h"
#include "manager/match/accounting.h"
#include "manager/match/admission.h"
#include "manager/match/demand.h"
#include "manager/match/grants.h"
#include "manager/match/machines.h"
#include "manager/match/preempt.h"
#include "manager/match/ranking.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/roll.h"
#include "manager/match/search.h"
#include "manager/match/slots.h"
#include "manager/match/terms.h"

struct matchmaker *matchmaker_new(const struct match_policy *policy, uint64_t first_grant)
{
    struct matchmaker *matchmaker = NEW(struct matchmaker);
    matchmaker->evaluator = evaluator_new();
    matchmaker->next_grant = first_grant;
    shares_init(&matchmaker->shares);
    roll_init(&matchmaker->roll);
    matchmaker->limits.ignore_case = true;
    matchmaker->backoffs = backoffs_empty();
    matchmaker->reviews = recall_review_heap();
    matchmaker->recheck_at = matchmaker->revisit_at = INT64_MAX;
    TAILQ_INIT(&matchmaker->reservations);
    TAILQ_INIT(&matchmaker->stale_slots);
    TAILQ_INIT(&matchmaker->unseen_grants);
    TAILQ_INIT(&matchmaker->awaited_claims);

    static const char *const slot_attrs[] = {"Requirements",     "Start", "Rank", "Cpus", "MachineResources",
                                             "PartitionableSlot"};
    for (size_t i = 0; i < COUNT_OF(slot_attrs); i++)
        reach_add_slot_attr(&matchmaker->reach, attr_of(slot_attrs[i]));
    reach_add_job_attr(&matchmaker->reach, ATTR("Requirements"));
    reach_add_job_attr(&matchmaker->reach, ATTR("Rank"));
    reach_add_job_attr(&matchmaker->reach, ATTR("ConcurrencyLimits"));
    reach_add_job_attr(&matchmaker->rank_reach, ATTR("Rank"));
    matchmaker_set_policy(matchmaker, policy);
    return matchmaker;
}

static void take_back_ads(struct matchmaker *matchmaker)
{
    VEC_FOREACH (ad, &matchmaker->lent_ads)
        classad_unref(*ad);
    matchmaker->lent_ads.count = 0;
}

void matchmaker_free(struct matchmaker *matchmaker)
{
    if (!matchmaker)
        return;
    assert(!MAP_COUNT(&matchmaker->machines) && !MAP_COUNT(&matchmaker->access_points));
    roll_release(matchmaker);
    take_back_ads(matchmaker);
    VEC_RELEASE(&matchmaker->lent_ads);
    strmap_release(&matchmaker->limits);
    ranking_let_go(matchmaker, matchmaker->last_ranking);
    expr_unref(matchmaker->policy.pre_job_rank);
    expr_unref(matchmaker->policy.post_job_rank);
    evaluator_free(matchmaker->evaluator);
    VEC_RELEASE(&matchmaker->decisions);
    intmap_release(&matchmaker->machines);
    intmap_release(&matchmaker->slots);
    intmap_release(&matchmaker->classes);
    intmap_release(&matchmaker->grants);
    strmap_release(&matchmaker->access_points);
    strmap_release(&matchmaker->rankings);
    shares_release(&matchmaker->shares);
    backoffs_release(&matchmaker->backoffs);
    loads_release(&matchmaker->loads);
    VEC_RELEASE(&matchmaker->slots_that_may_spare);
    reach_release(&matchmaker->reach);
    reach_release(&matchmaker->rank_reach);
    VEC_RELEASE(&matchmaker->all_slots);
    journal_release(&matchmaker->changes);
    journal_release(&matchmaker->moves);
    VEC_RELEASE(&matchmaker->amounts);
    heap_release(&matchmaker->reviews);
    free(matchmaker);
}

static void set_rank(struct matchmaker *matchmaker, struct expr **kept, struct expr *rank)
{
    if (rank) {
        expr_ref(rank);
        reach_add_slot_expr(&matchmaker->reach, rank);
        reach_add_slot_expr(&matchmaker->rank_reach, rank);
    }
    expr_unref(*kept);
    *kept = rank;
}

void matchmaker_set_policy(struct matchmaker *matchmaker, const struct match_policy *policy)
{
    set_rank(matchmaker, &matchmaker->policy.pre_job_rank, policy->pre_job_rank);
    set_rank(matchmaker, &matchmaker->policy.post_job_rank, policy->post_job_rank);
    matchmaker->policy.recheck_ms = MAX(policy->recheck_ms, 1);
    matchmaker->policy.reservation_ms = policy->reservation_ms;
    matchmaker->policy.window = policy->window;
    matchmaker->policy.packs = policy->packs;
    matchmaker->policy.preempts = policy->preempts;
    struct machine *machine;
    for (size_t at = 0; (machine = intmap_next(&matchmaker->machines, &at));)
        machine_rescore(machine);
    rankings_reset(matchmaker, false);
    recall_note_event(matchmaker);
}

/* What it says of submitters is supplied when it is evaluated, and need not be kept in every class. */
static void follow_preemption_expr(struct matchmaker *matchmaker, const struct expr *expr)
{
    AUTO_REFERENCES struct references found = {0};
    if (expr)
        references_of_expr(&found, expr, NULL);
    VEC_FOREACH (attr, &found.my)
        reach_add_slot_attr(&matchmaker->reach, *attr);
    VEC_FOREACH (attr, &found.target)
        if (!terms_describe_submitters(*attr))
            reach_add_job_attr(&matchmaker->reach, *attr);
}

static void follow_pool_size(struct matchmaker *matchmaker)
{
    if (groups_set_pool_size(&matchmaker->shares.groups, matchmaker->capacity)) {
        admission_reconsider(matchmaker);
        admission_check_excess(matchmaker);
    } else if (matchmaker->shares.rules.groups.count) {
        recall_note_event(matchmaker);
    }
}

void matchmaker_set_rules(struct matchmaker *matchmaker, struct sharing_rules rules)
{
    struct shares *shares = &matchmaker->shares;
    bool size_may_change =
        rules.slot_weight || shares->rules.slot_weight || rules.counted_slots || shares->rules.counted_slots;
    admission_reconsider(matchmaker);
    shares_set_rules(shares, rules);
    follow_pool_size(matchmaker);
    struct limit *limit = NULL;
    for (size_t at = 0; (limit = strmap_next(&matchmaker->limits, &at, NULL));)
        limit->meter.most = sharing_rules_limit(&shares->rules, limit->name);
    admission_check_excess(matchmaker);
    if (rules.preemption_requirements) {
        follow_preemption_expr(matchmaker, rules.preemption_requirements);
        follow_preemption_expr(matchmaker, rules.preemption_rank);
    }
    for (size_t i = 0; size_may_change && i < matchmaker->all_slots.count; i++) {
        slot_mark_stale(matchmaker->all_slots.items[i]);
        CLAIMS_FOREACH (claim, matchmaker->all_slots.items[i])
            claim_follow_cost(claim);
    }
}

void matchmaker_set_clock(struct matchmaker *matchmaker, int64_t now, int64_t wall_ms)
{
    matchmaker->shares.accounts.now = now;
    matchmaker->shares.accounts.wall_offset_ms = wall_ms - now;
}

const struct attr_set *matchmaker_significant(const struct matchmaker *matchmaker)
{
    return &matchmaker->reach.job_attrs;
}

uint64_t matchmaker_work(const struct matchmaker *matchmaker)
{
    return matchmaker->work;
}

static void lift_backoffs(struct matchmaker *matchmaker)
{
    for (uint64_t id; (id = backoffs_lift(&matchmaker->backoffs, matchmaker->now));) {
        struct slot *slot = intmap_get(&matchmaker->slots, id);
        if (slot)
            slot_offer_again(slot);
        const struct machine *machine = intmap_get(&matchmaker->machines, id);
        for (size_t at = 0; machine && (slot = strmap_next(&machine->slots, &at, NULL));)
            slot_offer_again(slot);
    }
}

/* Forgets the answers that depended on the time. */
static void recheck(struct matchmaker *matchmaker)
{
    matchmaker->recheck_at = INT64_MAX;
    rankings_reset(matchmaker, true);
    VEC_FOREACH (slot, &matchmaker->all_slots) {
        if ((*slot)->read_the_clock)
            slot_offer_again(*slot);
        (*slot)->read_the_clock = false;
    }
    struct job_class *class;
    for (size_t at = 0; (class = intmap_next(&matchmaker->classes, &at));) {
        if (class->read_the_clock)
            class->bookmark = (struct bookmark){0};
        class->read_the_clock = false;
    }
    matchmaker->supply_grew = true;
    recall_note_event(matchmaker);
}

static void follow_classes(struct matchmaker *matchmaker)
{
    struct job_class *class;
    for (size_t at = 0; (class = intmap_next(&matchmaker->classes, &at));)
        class_follow(class);
}

/* Slots and classes read one another, so what either side reaches may send us back to the other. Returns
 * false if the budget ran out first. */
static bool catch_up(struct matchmaker *matchmaker)
{
    const struct reach *all = &matchmaker->reach, *ranks = &matchmaker->rank_reach;
    while (matchmaker->budget > 0) {
        if (matchmaker->classes_followed != all->job_version + ranks->job_version) {
            matchmaker->classes_followed = all->job_version + ranks->job_version;
            follow_classes(matchmaker);
        } else if (!TAILQ_EMPTY(&matchmaker->stale_slots)) {
            slot_refresh(TAILQ_FIRST(&matchmaker->stale_slots));
        } else if (matchmaker->slots_followed != all->slot_version + ranks->slot_version) {
            matchmaker->slots_followed = all->slot_version + ranks->slot_version;
            VEC_FOREACH (slot, &matchmaker->all_slots)
                slot_mark_stale(*slot);
        } else {
            return true;
        }
    }
    return false;
}

/* Returns false if the budget ran out first, or too many grants are on their way. */
static bool grant_open_slots(struct matchmaker *matchmaker)
{
    while (matchmaker->changes.count) {
        /* A slot that only shrank hardly ever suits a class that it did not suit before, so that can wait. */
        if (matchmaker->supply_grew || (matchmaker->supply_shrank && !shares_next(&matchmaker->shares)))
            classes_wake(matchmaker);
        struct job_class *class = class_of_place(shares_next(&matchmaker->shares));
        if (!class)
            break;
        if (matchmaker->budget <= 0 || grants_allowed_at(matchmaker) > matchmaker->now)
            return false;
        bool is_final;
        struct slot *slot = search_best(class, &is_final);
        if (slot && admission_admit(class, slot))
            grant_make(class, slot);
        else if (is_final)
            class_sleep(class);
    }
    return true;
}

/* Returns when there is more to do. */
static int64_t serve(struct matchmaker *matchmaker)
{
    if (!catch_up(matchmaker))
        return matchmaker->now;
    if (matchmaker->capacity != groups_root(&matchmaker->shares.groups)->tree_quota)
        follow_pool_size(matchmaker);
    if (!grant_open_slots(matchmaker))
        return grants_allowed_at(matchmaker);
    bool has_excess_left = !admission_recall_excess(matchmaker);
    preempt_spare(matchmaker);
    reservations_check(matchmaker);
    int64_t next_at = recall_run(matchmaker);
    /* A reservation that has just ended leaves room to be granted, or victims to be spared. */
    bool has_news = has_excess_left || (matchmaker->supply_grew && matchmaker->changes.count) ||
                    matchmaker->slots_that_may_spare.count;
    return has_news ? matchmaker->now : MIN(next_at, reservations_next_at(matchmaker));
}

struct round matchmaker_run(struct matchmaker *matchmaker, int64_t now, int64_t budget)
{
    matchmaker->now = matchmaker->shares.accounts.now = now;
    matchmaker->budget = budget;
    matchmaker->decisions.count = 0;
    take_back_ads(matchmaker);
    bool could_read_any_job_attr = matchmaker->reach.reads_any_job_attr;

    grants_expire(matchmaker);
    machines_settle_loads(matchmaker);
    lift_backoffs(matchmaker);
    if (matchmaker->recheck_at <= now)
        recheck(matchmaker);
    int64_t absence_ends = roll_expire(matchmaker, now), tick_at = accounting_tick(matchmaker);
    int64_t next_at = serve(matchmaker);
    const int64_t deadlines[] = {grants_expire(matchmaker), backoffs_next_at(&matchmaker->backoffs),
                                 matchmaker->recheck_at, absence_ends, tick_at};
    for (size_t i = 0; i < COUNT_OF(deadlines); i++)
        next_at = MIN(next_at, deadlines[i]);

    if (matchmaker->reach.reads_any_job_attr && !could_read_any_job_attr)
        log_warning("a slot's policy computes the names of attributes; matching sees only the job attributes "
                    "that some expression names outright");
    matchmaker->work += (uint64_t)(budget - matchmaker->budget);
    return (struct round){matchmaker->decisions.items, matchmaker->decisions.count, next_at <= now, next_at};
}
