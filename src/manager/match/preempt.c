#include "manager/match/preempt.h"

#include <math.h>

#include "base/text.h"
#include "manager/match/admission.h"
#include "manager/match/charges.h"
#include "manager/match/ranking.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/room.h"
#include "manager/match/search.h"
#include "manager/match/terms.h"

enum {
    TERMS_COST = 4
};

/* Of each of a slot's resources: what would be free once its evicted claims have gone, less what is needed.
 */
struct balance {
    VEC(int64_t) amounts;
};

static void balance_release_at_exit(struct balance *balance)
{
    VEC_RELEASE(&balance->amounts);
}

static void balance_add(struct balance *balance, const struct claim *claim, int64_t sign)
{
    for (size_t i = 0; i < balance->amounts.count; i++)
        balance->amounts.items[i] += sign * claim_amount(claim, i);
}

static struct balance balance_of(const struct slot *slot)
{
    struct balance balance = {0};
    VEC_FOREACH (resource, &slot->resources)
        VEC_PUSH(&balance.amounts, amount_in(slot->view, resource->amount) - resource->awaited);
    CLAIMS_FOREACH (claim, slot)
        if (claim_is_evicted(claim))
            balance_add(&balance, claim, 1);
    return balance;
}

static bool is_short(const struct balance *balance)
{
    VEC_FOREACH (amount, &balance->amounts)
        if (*amount < 0)
            return true;
    return false;
}

/* Takes the claim out of the balance, if that can do without it. */
static bool can_spare(struct balance *balance, const struct claim *claim)
{
    balance_add(balance, claim, -1);
    if (!is_short(balance))
        return true;
    balance_add(balance, claim, 1);
    return false;
}

static double rank_in(struct job_class *class, const struct classad *slot)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    matchmaker->budget--;
    double rank = value_to_real(eval_attr(matchmaker->evaluator, ATTR("Rank"), slot, class->ad), 0);
    search_note_clock(matchmaker, &class->read_the_clock);
    return rank;
}

double preempt_rank(struct job_class *class, const struct slot *slot)
{
    return slot->ranks_jobs && class->access->matchmaker->policy.preempts ? rank_in(class, slot->view) : NAN;
}

bool preempt_has_grounds_in_priority(const struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    const struct shares *shares = &matchmaker->shares;
    if (!shares->rules.preemption_requirements)
        return false;
    matchmaker->budget -= (int64_t)MAP_COUNT(&shares->submitters) / CLAIMS_PER_UNIT_OF_WORK;
    return shares_anyone_should_yield(shares, class->place.submitter, LEDGER_EVICTING);
}

bool preempt_is_wanted(const struct job_class *class)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    return matchmaker->policy.preempts && class_wanted(class) > class->evicting_count &&
           (class->review.survey.by_priority || (matchmaker->slots_that_rank && !class->held_at));
}

/* Whether the waiter would still go first, had the holder so much less. No eviction is then ever reversed. */
static bool is_owed(const struct job_class *class, const struct submitter *holder, double weight)
{
    const struct submitter *waiter = class->place.submitter;
    if (holder == waiter)
        return false;
    bool is_below_floor = meter_read(&waiter->usage, LEDGER_EVICTING) < waiter->floor;
    return (holder->group != waiter->group || waiter->priority < holder->priority || is_below_floor) &&
           shares_compare(&class->access->matchmaker->shares, waiter, 0, holder, -weight, LEDGER_EVICTING) <
               0;
}

/* Leaves the claim's PREEMPTION_RANK in it. */
static bool site_allows(struct job_class *class, struct claim *claim)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    const struct sharing_rules *rules = &matchmaker->shares.rules;
    AUTO_AD struct classad *job = terms_of_waiter(class, LEDGER_EVICTING);
    AUTO_AD struct classad *slot = terms_of_holder(claim);
    matchmaker->budget -= TERMS_COST;
    if (!rules->preemption_requirements ||
        !value_to_bool(eval_expr(matchmaker->evaluator, rules->preemption_requirements, slot, job), false)) {
        search_note_clock(matchmaker, &class->read_the_clock);
        return false;
    }
    double preference = 0;
    if (rules->preemption_rank)
        preference = value_to_real(eval_expr(matchmaker->evaluator, rules->preemption_rank, slot, job), NAN);
    claim->preference = isfinite(preference) ? preference : -INFINITY;
    return true;
}

static bool is_protected_by_retirement(struct job_class *class, const struct claim *claim)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    if (!matchmaker->shares.rules.waits_for_retirement ||
        classad_get_real(claim->ad, ATTR("RetirementTimeRemaining"), 0) <= 0)
        return false;
    search_recheck_later(matchmaker, &class->read_the_clock);
    return true;
}

/* Those that go for the machine's rank, and not for priority. */
static bool is_outranked(const struct claim *claim)
{
    return claim->preference == INFINITY;
}

/* A rank may read the slot's size, so the claim is asked as well. */
static bool has_grounds_against(struct job_class *class, struct claim *claim, double rank)
{
    if (claim_is_evicted(claim) || !isfinite(claim->rank))
        return false;
    if (rank >= claim->rank)
        rank = fmin(rank, rank_in(class, claim->ad));
    claim->preference = INFINITY;
    bool has_grounds =
        (rank > claim->rank && !class->held_at) ||
        (class->review.survey.by_priority && !(rank < claim->rank) &&
         (!class->held_at || charge_draws_on(&claim->charge, class->held_at)) &&
         is_owed(class, claim->charge.submitter, claim->charge.weight) && site_allows(class, claim));
    return has_grounds && !is_protected_by_retirement(class, claim);
}

/* Those that lose least by going come first. */
static struct ladder_key victim_key(const struct claim *claim)
{
    bool is_going = text_equal(classad_get_string(claim->ad, ATTR("State"), ""), "Preempting");
    return (struct ladder_key){.scores = {is_going, -claim->rank,
                                          -classad_get_real(claim->ad, ATTR("RetirementTimeRemaining"), 0),
                                          classad_get_real(claim->ad, ATTR("JobStart"), 0)}};
}

static int by_least_loss(const void *left, const void *right)
{
    const struct claim *a = *(struct claim *const *)left, *b = *(struct claim *const *)right;
    struct ladder_key first = victim_key(a), second = victim_key(b);
    if (first.scores[0] == second.scores[0] && a->preference != b->preference)
        return a->preference > b->preference ? -1 : 1;
    return ladder_key_compare(&first, &second);
}

/* Leaves as few of the victims as give the job what the last fit took, sparing those that would lose most. */
static bool narrow_down(const struct slot *slot, struct claims *victims, bool needs_a_victim)
{
    const struct matchmaker *matchmaker = slot->machine->matchmaker;
    CLEANUP(balance_release) struct balance balance = balance_of(slot);
    for (size_t i = 0; i < balance.amounts.count; i++)
        balance.amounts.items[i] -= matchmaker->amounts.items[i];
    VEC_FOREACH (victim, victims)
        balance_add(&balance, *victim, 1);
    if (is_short(&balance))
        return false;
    qsort(victims->items, victims->count, sizeof *victims->items, by_least_loss);
    for (size_t i = victims->count; i--;)
        if ((i || !needs_a_victim) && can_spare(&balance, victims->items[i]))
            VEC_SWAP_REMOVE(victims, i);
    return true;
}

static bool suits_without(struct job_class *class, struct slot *slot, const struct claims *victims)
{
    AUTO_CLAIMS struct claims gone = {0};
    CLAIMS_FOREACH (claim, slot)
        if (claim_is_evicted(claim))
            VEC_PUSH(&gone, claim);
    VEC_FOREACH (victim, victims)
        VEC_PUSH(&gone, *victim);
    AUTO_AD struct classad *view = room_without(slot, gone.items, gone.count);
    return search_suits(class, slot, view);
}

/* Each victim was judged by itself, and several may be one submitter's. */
static bool are_owed_together(struct job_class *class, const struct claims *victims)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    VEC_FOREACH (victim, victims)
        charge_post(matchmaker, &(*victim)->charge, LEDGER_EVICTING, -1);
    bool are_owed = true;
    VEC_FOREACH (victim, victims)
        are_owed = are_owed && (is_outranked(*victim) || is_owed(class, (*victim)->charge.submitter, 0));
    VEC_FOREACH (victim, victims)
        charge_post(matchmaker, &(*victim)->charge, LEDGER_EVICTING, 1);
    return are_owed;
}

/* Finds the victims, and leaves what the job needs in the matchmaker's amounts. */
static bool plan(struct job_class *class, struct slot *slot, struct claims *victims)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    double rank = preempt_rank(class, slot);
    int64_t seen = 0;
    CLAIMS_FOREACH (claim, slot) {
        seen++;
        if (has_grounds_against(class, claim, rank))
            VEC_PUSH(victims, claim);
    }
    matchmaker->budget -= seen / CLAIMS_PER_UNIT_OF_WORK;
    if (!victims->count || !suits_without(class, slot, victims))
        return false;
    if (slot->is_partitionable
            ? !narrow_down(slot, victims, class->held_at) || !suits_without(class, slot, victims)
            : !TAILQ_EMPTY(&slot->reservations))
        return false;
    if (matchmaker->shares.rules.evicts_singly && victims->count > 1)
        return false;
    admission_price(class, slot, slot->view);
    return are_owed_together(class, victims) &&
           admission_allows_swap(class, victims->items, victims->count, LEDGER_EVICTING);
}

bool preempt_survey(struct job_class *class, struct slot *slot, struct prospect *prospect)
{
    AUTO_CLAIMS struct claims victims = {0};
    if (!slot->claims.count || !plan(class, slot, &victims))
        return false;
    *prospect = (struct prospect){ranking_key(class->access->matchmaker, class->ranking, slot), INFINITY};
    double loss = 0;
    VEC_FOREACH (victim, &victims) {
        loss +=
            (double)(*victim)->cores + classad_get_real((*victim)->ad, ATTR("RetirementTimeRemaining"), 0);
        prospect->preference = fmin(prospect->preference, (*victim)->preference);
    }
    prospect->key.scores[LADDER_SCORES - 1] = prospect->preference == INFINITY ? -loss : -INFINITY;
    return true;
}

bool preempt_reserve(struct job_class *class, struct slot *slot)
{
    AUTO_CLAIMS struct claims victims = {0};
    if (!plan(class, slot, &victims))
        return false;
    reservation_make(class, slot, RECALL_FOR_RANK);
    VEC_FOREACH (victim, &victims)
        claim_recall(*victim, is_outranked(*victim) ? RECALL_FOR_RANK : RECALL_FOR_PRIORITY);
    return true;
}

static void spare_needless_victims(struct slot *slot)
{
    CLEANUP(balance_release) struct balance balance = balance_of(slot);
    bool is_needed = !TAILQ_EMPTY(&slot->reservations);
    CLAIMS_FOREACH (claim, slot)
        if (claim_is_evicted(claim) &&
            (!is_needed ||
             (slot->is_partitionable && !reservations_need_charges(slot) && can_spare(&balance, claim))))
            claim_recall(claim, RECALL_AFTER_JOB);
}

void preempt_spare(struct matchmaker *matchmaker)
{
    VEC_FOREACH (id, &matchmaker->slots_that_may_spare) {
        struct slot *slot = intmap_get(&matchmaker->slots, *id);
        if (slot) {
            slot->may_spare = false;
            spare_needless_victims(slot);
            matchmaker->budget--;
        }
    }
    matchmaker->slots_that_may_spare.count = 0;
}
