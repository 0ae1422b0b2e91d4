#include "manager/match/gather.h"

#include "manager/match/admission.h"
#include "manager/match/machines.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/room.h"
#include "manager/match/search.h"

enum {
    OVERTAKING_DELAY_MS = 10 * 1000,
    /* Any submitter may have one reservation, and more while fewer than one machine in this many has one. */
    MACHINES_PER_RESERVATION = 10,
};

static bool has_come(struct matchmaker *matchmaker, int64_t time)
{
    if (time > matchmaker->now)
        matchmaker->revisit_at = MIN(matchmaker->revisit_at, time);
    return time <= matchmaker->now;
}

bool gather_is_wanted(const struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    const struct submitter *submitter = class->place.submitter;
    if (!matchmaker->policy.reservation_ms || class->held_at || !has_come(matchmaker, class->rests_until) ||
        class_wanted(class) <= class->reservation_count + class->review.awaited_count)
        return false;
    return submitter->reserved == 0 ||
           matchmaker->gathering_count < MAP_COUNT(&matchmaker->machines) / MACHINES_PER_RESERVATION;
}

bool gather_protects(const struct job_class *class, const struct claim *claim)
{
    const struct submitter *holder = claim->charge.submitter;
    return holder->reserved > 0 && holder->group != class->place.submitter->group &&
           claim->charge.weight > class->need.weight &&
           !has_come(class->access->matchmaker, class->unserved_since + OVERTAKING_DELAY_MS);
}

enum standing {
    STAYS,
    YIELDS,
    YIELDS_OUT_OF_TURN, /* its jobs have as good a right, but would otherwise go first for ever */
};

static enum standing standing_of(const struct job_class *class, const struct claim *claim)
{
    const struct shares *shares = &class->access->matchmaker->shares;
    const struct submitter *submitter = class->place.submitter;
    bool is_equal;
    if (claim->charge.submitter == submitter) {
        const struct job_class *served = claim_class(claim);
        if (submitter->reserved > 0 || served == class)
            return STAYS;
        if (!served || !served->idle || shares_is_more_urgent(&class->place, &served->place))
            return YIELDS;
        is_equal = served->place.priority == class->place.priority;
    } else {
        if (shares_should_make_room(shares, claim->charge.submitter, submitter, claim->charge.weight,
                                    class->need.weight))
            return YIELDS;
        is_equal = submitter->reserved == 0 &&
                   shares_are_level_or_behind(shares, submitter, claim->charge.submitter);
    }
    return is_equal && has_come(class->access->matchmaker, class->unserved_since + OVERTAKING_DELAY_MS)
               ? YIELDS_OUT_OF_TURN
               : STAYS;
}

/* Whether the claim, the slot's free room, or both, have what the last fit took. NULL leaves one out. */
static bool is_enough(const struct slot *slot, const struct classad *free_room, const struct claim *claim)
{
    const struct matchmaker *matchmaker = slot->machine->matchmaker;
    for (size_t i = 0; i < matchmaker->amounts.count; i++) {
        attr_id amount = slot->resources.items[i].amount;
        if (matchmaker->amounts.items[i] >
            (free_room ? amount_in(free_room, amount) : 0) + (claim ? claim_amount(claim, i) : 0))
            return false;
    }
    return true;
}

/* Another submitter's claim that leaves enough needs only a recall. The job's own submitter's passes to it in
 * its turn, if it is large enough by itself. */
static bool makes_gathering_needless(const struct job_class *class, const struct claim *claim)
{
    bool counts_free_room =
        claim->charge.submitter != class->place.submitter || standing_of(class, claim) == YIELDS_OUT_OF_TURN;
    return is_enough(claim->slot, counts_free_room ? claim->slot->view : NULL, claim);
}

/* Returns false if there is none, or no need to gather. For a narrow job the first one settles that. */
static bool find_yielding(const struct job_class *class, const struct slot *slot, struct claims *yielding)
{
    int64_t seen = 0;
    bool is_needless = false;
    CLAIMS_FOREACH (claim, slot) {
        seen++;
        if (standing_of(class, claim) != STAYS) {
            VEC_PUSH(yielding, claim);
            is_needless = makes_gathering_needless(class, claim);
        }
        if (is_needless)
            break;
    }
    class->access->matchmaker->budget -= seen / CLAIMS_PER_UNIT_OF_WORK;
    return yielding->count && !is_needless;
}

/* Finds the claims that must make way, and leaves what the job needs in the matchmaker's amounts. */
static bool plan(struct job_class *class, struct slot *slot, struct claims *yielding)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    if (!slot->is_partitionable || !slot->claims.count || !TAILQ_EMPTY(&slot->reservations) ||
        !has_come(matchmaker, slot->rests_until) || !search_measure(class, slot) ||
        is_enough(slot, slot->view, NULL))
        return false;
    if (!class->is_priced)
        admission_price(class, slot, slot->view);
    if (!find_yielding(class, slot, yielding))
        return false;
    AUTO_AD struct classad *view = room_without(slot, yielding->items, yielding->count);
    if (!search_fits(class, slot, view))
        return false;
    admission_price(class, slot, view);
    return admission_allows_swap(class, yielding->items, yielding->count, LEDGER_EVICTING);
}

bool gather_survey(struct job_class *class, struct slot *slot, struct ladder_key *key)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    AUTO_CLAIMS struct claims yielding = {0};
    if (!plan(class, slot, &yielding))
        return false;
    double gathered = room_gathered(slot, matchmaker->amounts.items, matchmaker->amounts.count);
    *key = (struct ladder_key){{-(double)slot->lapsed_at, gathered, -(double)yielding.count}, slot->id};
    return true;
}

/* Nobody knows which jobs will end first, so all the claims are recalled. */
void gather_reserve(struct job_class *class, struct slot *slot)
{
    AUTO_CLAIMS struct claims yielding = {0};
    if (!plan(class, slot, &yielding))
        return;
    reservation_make(class, slot, RECALL_AFTER_JOB);
    VEC_FOREACH (claim, &yielding)
        if (!(*claim)->is_recalled)
            claim_recall(*claim, RECALL_AFTER_JOB);
}
