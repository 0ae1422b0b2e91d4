#include "manager/match/recall.h"

#include <assert.h>
#include <math.h>

#include "base/text.h"
#include "manager/match/admission.h"
#include "manager/match/charges.h"
#include "manager/match/gather.h"
#include "manager/match/machines.h"
#include "manager/match/preempt.h"
#include "manager/match/room.h"
#include "manager/match/search.h"
#include "manager/match/survey.h"
#include "manager/match/terms.h"

enum {
    PATIENCE_MS = 1000,
    MAX_IMPATIENCE = 20,
    WORK_PER_MS_OF_REST = 200, /* all reviews together take about a twentieth of a core */
    SHORTEST_REST_MS = 10,
    LONGEST_REST_MS = 60 * 1000,
    /* However many classes are due, reviews take about a fifth of a core once they have had this much. */
    MOST_DEBT = 2 * 1000 * 1000,
    DEBT_PAID_PER_MS = 800,
};

static bool is_due_sooner(const void *a, const void *b)
{
    return ((const struct job_class *)a)->review.due_at < ((const struct job_class *)b)->review.due_at;
}

struct heap recall_review_heap(void)
{
    return HEAP_OF(struct job_class, review.heap_place, is_due_sooner);
}

static void unpark(struct job_class *class)
{
    if (class->review.is_parked)
        LIST_REMOVE(class, review.parked_link);
    class->review.is_parked = false;
}

static void schedule(struct job_class *class, int64_t due_at)
{
    unpark(class);
    class->review.due_at = due_at;
    heap_update(&class->access->matchmaker->reviews, class);
}

void recall_note_event(struct matchmaker *matchmaker)
{
    matchmaker->events++;
    for (struct job_class *class; (class = LIST_FIRST(&matchmaker->parked));)
        schedule(class, class->review.due_at);
}

static void expect(struct claim *claim, int sign)
{
    struct matchmaker *matchmaker = claim->slot->machine->matchmaker;
    charge_post(matchmaker, &claim->expected, LEDGER_RECALLING, sign);
    charge_post(matchmaker, &claim->charge, LEDGER_RECALLING, -sign);
}

static void await(struct job_class *class, struct claim *claim)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    claim->awaited_by = class;
    claim->awaited_until = matchmaker->now + PATIENCE_MS;
    claim->impatience = class->review.impatience;
    claim->expected = charge_copy(matchmaker, &class->need);
    claim->expected.weight = claim->charge.weight;
    expect(claim, 1);
    class->review.awaited_count++;
    LIST_INSERT_HEAD(&class->review.awaited, claim, awaited_link);
    TAILQ_INSERT_TAIL(&matchmaker->awaited_claims, claim, deadline_link);
}

void recall_stop_awaiting(struct claim *claim)
{
    struct job_class *class = claim->awaited_by;
    if (!class)
        return;
    expect(claim, -1);
    charge_release(class->access->matchmaker, &claim->expected);
    claim->awaited_by = NULL;
    class->review.awaited_count--;
    LIST_REMOVE(claim, awaited_link);
    TAILQ_REMOVE(&class->access->matchmaker->awaited_claims, claim, deadline_link);
    recall_note_event(class->access->matchmaker);
}

void recall_track(struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    struct review *review = &class->review;
    bool is_tracked = review->is_parked || review->heap_place;
    if (class_wanted(class) && !is_tracked) {
        matchmaker->reviewed_classes++;
        *review = (struct review){.next_slot = review->next_slot, .seen_events = UINT64_MAX};
        /* A newcomer does not wait behind the first reviews of all who came before. */
        schedule(class, -matchmaker->now);
    } else if (!class_wanted(class) && is_tracked) {
        matchmaker->reviewed_classes--;
        while (!LIST_EMPTY(&review->awaited))
            recall_stop_awaiting(LIST_FIRST(&review->awaited));
        survey_release(&review->survey);
        unpark(class);
        heap_remove(&matchmaker->reviews, class);
    }
}

/* A claim whose class is unknown may be serving any of its submitter's jobs. */
static bool may_serve_lower_priority(const struct job_class *class, const struct claim *claim)
{
    const struct job_class *served = claim_class(claim);
    return !served || served->place.priority < class->place.priority;
}

/* A backup stands in for a recall that may never bring anything. */
static enum ledger outlook_of(const struct job_class *class)
{
    return class->review.backups ? LEDGER_EVICTING : LEDGER_RECALLING;
}

static bool is_entitled(const struct job_class *class, const struct claim *claim)
{
    const struct charge *charge = &claim->charge;
    if (claim->is_recalled || (class->held_at && !charge_draws_on(charge, class->held_at)))
        return false;
    if (charge->submitter == class->place.submitter)
        return shares_outranks_own_jobs(&class->place) && may_serve_lower_priority(class, claim);
    return shares_should_yield(&class->access->matchmaker->shares, charge->submitter, class->place.submitter,
                               charge->weight, outlook_of(class)) &&
           !gather_protects(class, claim);
}

static bool needs_more(const struct job_class *class)
{
    return class->review.backups || class_wanted(class) > class->review.awaited_count;
}

static bool could_recall_more(const struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    const struct submitter *submitter = class->place.submitter;
    matchmaker->budget -= 1 + (int64_t)MAP_COUNT(&matchmaker->shares.submitters) / CLAIMS_PER_UNIT_OF_WORK;
    if (class->held_at && (matchmaker->roll.unheard || !class->could_be_admitted))
        return false;
    return needs_more(class) &&
           ((submitter->account->slots && shares_outranks_own_jobs(&class->place)) ||
            shares_anyone_should_yield(&matchmaker->shares, submitter, outlook_of(class)));
}

/* A class that is held has a slot in view, and needs only what the claims are charged. */
static bool fits_without(struct job_class *class, struct claim *const *claims, size_t count)
{
    struct slot *slot = claims[0]->slot;
    if (class->held_at)
        return true;
    AUTO_AD struct classad *view = room_without(slot, claims, count);
    if (!search_fits(class, slot, view))
        return false;
    admission_price(class, slot, view);
    return admission_allows_swap(class, claims, count, outlook_of(class));
}

void claim_set_cause(struct claim *claim, enum recall_cause cause)
{
    bool was_evicted = claim_is_evicted(claim);
    claim->cause = cause;
    if (claim_is_evicted(claim) == was_evicted)
        return;
    recall_stop_awaiting(claim);
    charge_post(claim->slot->machine->matchmaker, &claim->charge, LEDGER_EVICTING, was_evicted ? 1 : -1);
}

void claim_recall(struct claim *claim, enum recall_cause cause)
{
    struct machine *machine = claim->slot->machine;
    claim->is_recalled = true;
    claim_set_cause(claim, cause);
    /* An earlier decision of this run may borrow the text, and the ad is the same throughout a run. */
    const char *job = classad_get_string(claim->ad, ATTR("JobId"), "");
    if (!claim->recalled_job || !text_equal(job, claim->recalled_job)) {
        free(claim->recalled_job);
        claim->recalled_job = xstrdup(job);
    }
    VEC_PUSH(&machine->matchmaker->decisions,
             (struct decision){machine->owner, *MSG(recall, claim->name, cause, claim->recalled_job)});
}

static void recall(struct job_class *class, struct claim *claim)
{
    claim_recall(claim, RECALL_AFTER_JOB);
    if (class->review.backups) {
        class->review.backups--;
    } else {
        await(class, claim);
        class->review.backups = (UINT64_C(1) << class->review.impatience) - 1;
    }
}

static int by_richest_holder(const void *left, const void *right)
{
    const struct claim *a = *(struct claim *const *)left, *b = *(struct claim *const *)right;
    return shares_compare(&a->slot->machine->matchmaker->shares, b->charge.submitter, 0, a->charge.submitter,
                          0, LEDGER_GRANTED);
}

/* Returns whether anything was recalled. */
static bool review_slot(struct job_class *class, struct slot *slot)
{
    AUTO_CLAIMS struct claims claims = {0};
    int64_t seen = 0;
    double rank = slot->claims.count ? preempt_rank(class, slot) : 0;
    CLAIMS_FOREACH (claim, slot) {
        seen++;
        /* The next job of a claim that the machine prefers would only evict this one. */
        if (is_entitled(class, claim) && !(isfinite(claim->rank) && rank < claim->rank))
            VEC_PUSH(&claims, claim);
    }
    class->access->matchmaker->budget -= 1 + seen / CLAIMS_PER_UNIT_OF_WORK;

    bool recalled = false;
    /* One evaluation dismisses a slot that would not do even without all of them. */
    if (claims.count == 1 || (claims.count && fits_without(class, claims.items, claims.count))) {
        qsort(claims.items, claims.count, sizeof *claims.items, by_richest_holder);
        VEC_FOREACH (claim, &claims) {
            if (needs_more(class) && is_entitled(class, *claim) && fits_without(class, claim, 1)) {
                recall(class, *claim);
                recalled = true;
            }
        }
    }
    return recalled;
}

static bool is_searching(const struct review *review)
{
    return review->slots_left && (review->recalls || review->survey.preempts || review->survey.gathers);
}

/* Goes on round the pool from where the last review stopped, for as long as the budget lasts. */
static void review_claims(struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    struct review *review = &class->review;
    if (!review->slots_left) {
        review->slots_left = matchmaker->all_slots.count;
        review->work = 0;
        if (review->seen_events == UINT64_MAX)
            class->unserved_since = matchmaker->now;
        review->seen_events = matchmaker->events;
        terms_refresh(class);
        survey_begin(class);
    }
    int64_t budget = matchmaker->budget;
    review->recalls = could_recall_more(class);
    review->slots_left = MIN(review->slots_left, matchmaker->all_slots.count);
    while (is_searching(review)) {
        review->slots_left--;
        struct slot *slot = matchmaker->all_slots.items[review->next_slot++ % matchmaker->all_slots.count];
        if (review->recalls && review_slot(class, slot))
            review->recalls = could_recall_more(class);
        survey_slot(class, slot);
        if (matchmaker->budget <= 0)
            break;
    }
    review->work += budget - matchmaker->budget;
    matchmaker->review_debt += budget - matchmaker->budget;
    if (is_searching(review))
        return;
    review->slots_left = 0;
    int64_t rest_ms = review->work * (int64_t)matchmaker->reviewed_classes / WORK_PER_MS_OF_REST;
    /* Most classes are narrow and never find a place to gather, so that search takes its whole rest. */
    if (rest_ms > LONGEST_REST_MS && review->survey.gathers && !review->survey.to_gather.count)
        class->rests_until = matchmaker->now + rest_ms;
    survey_finish(class);
    review->backups = 0;
    schedule(class, matchmaker->now + MIN(MAX(rest_ms, SHORTEST_REST_MS), LONGEST_REST_MS));
}

static void give_up_on_slow_recalls(struct matchmaker *matchmaker)
{
    for (struct claim *claim;
         (claim = TAILQ_FIRST(&matchmaker->awaited_claims)) && claim->awaited_until <= matchmaker->now;) {
        assert(claim->awaited_by);
        struct review *review = &claim->awaited_by->review;
        if (claim->impatience == review->impatience && review->impatience < MAX_IMPATIENCE)
            review->impatience++;
        recall_stop_awaiting(claim);
    }
}

/* Returns when reviews may go on. */
static int64_t pay_debt(struct matchmaker *matchmaker)
{
    int64_t paid = (matchmaker->now - matchmaker->review_debt_at) * DEBT_PAID_PER_MS;
    matchmaker->review_debt = MAX(matchmaker->review_debt - paid, 0);
    matchmaker->review_debt_at = matchmaker->now;
    return matchmaker->now + MAX(matchmaker->review_debt - MOST_DEBT, 0) / DEBT_PAID_PER_MS;
}

int64_t recall_run(struct matchmaker *matchmaker)
{
    give_up_on_slow_recalls(matchmaker);
    if (matchmaker->revisit_at <= matchmaker->now) {
        matchmaker->revisit_at = INT64_MAX;
        recall_note_event(matchmaker);
    }
    struct job_class *class;
    while ((class = heap_first(&matchmaker->reviews)) && class->review.due_at <= matchmaker->now) {
        int64_t free_at = pay_debt(matchmaker);
        if (matchmaker->budget <= 0 || free_at > matchmaker->now)
            return free_at;
        if (class->review.slots_left || class->review.seen_events != matchmaker->events) {
            review_claims(class);
        } else {
            heap_remove(&matchmaker->reviews, class);
            LIST_INSERT_HEAD(&matchmaker->parked, class, review.parked_link);
            class->review.is_parked = true;
        }
    }
    const struct claim *claim = TAILQ_FIRST(&matchmaker->awaited_claims);
    int64_t next_at = MIN(class ? class->review.due_at : INT64_MAX, claim ? claim->awaited_until : INT64_MAX);
    return MIN(next_at, matchmaker->revisit_at);
}
