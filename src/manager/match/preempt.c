/* preempt.c: choosing the jobs that are evicted for another. A preemption is a reservation, and recalls that
 * evict. Only grounds_against knows why one job may displace another. */
#include <math.h>

#include "base/text.h"
#include "manager/match/state.h"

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
        balance->amounts.items[i] += sign * amount_in(claim->ad, claim->slot->resources.items[i].amount);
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

bool preempt_is_wanted(const struct job_class *class)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    return matchmaker->policy.preempts && matchmaker->slots_that_rank &&
           class_wanted(class) > class->evicting_count;
}

/* RECALL_AFTER_JOB if there are none. A rank may read the slot's size, so the claim is asked as well. */
static enum recall_cause grounds_against(struct job_class *class, const struct claim *claim, double rank)
{
    return rank > claim->rank && rank_in(class, claim->ad) > claim->rank ? RECALL_FOR_RANK : RECALL_AFTER_JOB;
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
    struct ladder_key a = victim_key(*(struct claim *const *)left);
    struct ladder_key b = victim_key(*(struct claim *const *)right);
    return ladder_key_compare(&a, &b);
}

/* Leaves as few of the victims as give the job what the last fit took, sparing those that would lose most. */
static bool narrow_down(const struct slot *slot, struct claims *victims)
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
        if (can_spare(&balance, victims->items[i]))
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

/* Finds the victims, and leaves what the job needs in the matchmaker's amounts. */
static bool plan(struct job_class *class, struct slot *slot, double rank, struct claims *victims)
{
    CLAIMS_FOREACH (claim, slot)
        if (!claim_is_evicted(claim) && grounds_against(class, claim, rank) != RECALL_AFTER_JOB)
            VEC_PUSH(victims, claim);
    if (!victims->count || !suits_without(class, slot, victims))
        return false;
    if (!slot->is_partitionable)
        return TAILQ_EMPTY(&slot->reservations);
    return narrow_down(slot, victims) && suits_without(class, slot, victims);
}

bool preempt_survey(struct job_class *class, struct slot *slot, struct ladder_key *key)
{
    AUTO_CLAIMS struct claims victims = {0};
    if (LIST_EMPTY(&slot->claims) || !plan(class, slot, preempt_rank(class, slot), &victims))
        return false;
    *key = ranking_key(class->access->matchmaker, class->ranking, slot);
    double loss = 0;
    VEC_FOREACH (victim, &victims)
        loss +=
            (double)(*victim)->cores + classad_get_real((*victim)->ad, ATTR("RetirementTimeRemaining"), 0);
    key->scores[LADDER_SCORES - 1] = -loss;
    return true;
}

bool preempt_reserve(struct job_class *class, struct slot *slot)
{
    AUTO_CLAIMS struct claims victims = {0};
    double rank = preempt_rank(class, slot);
    if (!plan(class, slot, rank, &victims))
        return false;
    reservation_make(class, slot, RECALL_FOR_RANK);
    VEC_FOREACH (victim, &victims)
        claim_recall(*victim, grounds_against(class, *victim, rank));
    return true;
}

static void spare_needless_victims(struct slot *slot)
{
    CLEANUP(balance_release) struct balance balance = balance_of(slot);
    bool is_needed = !TAILQ_EMPTY(&slot->reservations);
    CLAIMS_FOREACH (claim, slot)
        if (claim_is_evicted(claim) && (!is_needed || (slot->is_partitionable && can_spare(&balance, claim))))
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
