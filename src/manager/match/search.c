#include "manager/match/search.h"

#include <float.h>
#include <math.h>

#include "manager/match/admission.h"
#include "manager/match/ranking.h"
#include "manager/match/reservations.h"
#include "manager/match/terms.h"
#include "net/peer.h"

void search_recheck_later(struct matchmaker *matchmaker, bool *read_the_clock)
{
    *read_the_clock = true;
    matchmaker->recheck_at = MIN(matchmaker->recheck_at, matchmaker->now + matchmaker->policy.recheck_ms);
}

void search_note_clock(struct matchmaker *matchmaker, bool *read_the_clock)
{
    if (evaluator_was_volatile(matchmaker->evaluator))
        search_recheck_later(matchmaker, read_the_clock);
}

static bool accepts(struct matchmaker *matchmaker, const struct classad *my, const struct classad *target,
                    bool *read_the_clock)
{
    bool answer = value_to_bool(eval_attr(matchmaker->evaluator, ATTR("Requirements"), my, target), false);
    if (!answer)
        search_note_clock(matchmaker, read_the_clock);
    return answer;
}

/* An undefined consumption takes nothing; one that is not a number, or is negative, never fits. */
static bool has_room(struct matchmaker *matchmaker, struct slot *slot, const struct classad *view,
                     const struct classad *job, bool is_bounded)
{
    VEC_FOREACH (resource, &slot->resources) {
        struct value value = eval_attr(matchmaker->evaluator, resource->consumption, view, job);
        double amount = value.type == VALUE_UNDEFINED ? 0 : ceil(value_to_real(value, -1));
        if (!(amount >= 0 && amount <= (is_bounded ? (double)amount_in(view, resource->amount) : 0x1p44))) {
            search_note_clock(matchmaker, &slot->read_the_clock);
            return false;
        }
        VEC_PUSH(&matchmaker->amounts, (int64_t)amount);
    }
    return true;
}

bool search_is_barred(const struct job_class *class, const struct slot *slot)
{
    const struct backoffs *backoffs = &class->access->matchmaker->backoffs;
    return !job_is_served(class->ad, slot->machine->serves) || backoffs_bar(backoffs, slot->id, class->id) ||
           backoffs_bar(backoffs, slot->machine->id, class->access->id) ||
           backoffs_bar(backoffs, slot->machine->id, class->id);
}

bool search_suits(struct job_class *class, struct slot *slot, const struct classad *view)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    matchmaker->budget--;
    matchmaker->amounts.count = 0;
    return accepts(matchmaker, class->ad, view, &class->read_the_clock) && !search_is_barred(class, slot) &&
           accepts(matchmaker, view, class->ad, &slot->read_the_clock) &&
           (!slot->is_partitionable || has_room(matchmaker, slot, view, class->ad, true));
}

bool search_measure(struct job_class *class, struct slot *slot)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    matchmaker->budget--;
    matchmaker->amounts.count = 0;
    return has_room(matchmaker, slot, slot->view, class->ad, false);
}

bool search_fits(struct job_class *class, struct slot *slot, const struct classad *view)
{
    return search_suits(class, slot, view) && reservations_admit(class, slot, view);
}

static bool could_be_granted(struct job_class *class, struct slot *slot)
{
    return search_fits(class, slot, slot->view) && admission_considers(class, slot);
}

struct attempt {
    struct job_class *class;
    size_t tries;
    bool fits;
};

static bool fits_or_budget_is_spent(void *item, void *context)
{
    struct slot *slot = item;
    struct attempt *attempt = context;
    if (attempt->tries++ && attempt->class->access->matchmaker->budget <= 0)
        return true;
    return (attempt->fits = could_be_granted(attempt->class, slot));
}

static void note_scores(struct choice *choice, const struct rung *rung)
{
    choice->is_ranked = true;
    for (size_t i = 0; i < LADDER_SCORES; i++)
        choice->scores[i] = (float)fmax(fmin(rung->key.scores[i], FLT_MAX), -FLT_MAX);
}

static struct slot *best_ranked(struct job_class *class, const struct slot *known_to_fit)
{
    const struct ladder *ladder = ranking_ladder(class->access->matchmaker, class->ranking);
    if (!ladder)
        return NULL;
    struct attempt attempt = {.class = class};
    struct slot *slot = ladder_search(ladder, &class->bookmark, fits_or_budget_is_spent, &attempt);
    if (!slot) /* the clock or chance has changed an answer, and the next recheck will ask again */
        class->bookmark.cleared = known_to_fit->changed;
    else if (attempt.fits)
        note_scores(&class->access->matchmaker->choice, ladder_get(ladder, slot->id));
    return attempt.fits ? slot : NULL;
}

/* Nothing is ranked until some slot is known to fit, so a class that matches nothing costs only one
 * evaluation for each slot that has changed. */
struct slot *search_best(struct job_class *class, bool *is_final)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    *is_final = false;
    terms_refresh(class);
    matchmaker->choice = (struct choice){.is_known = true, .open_slots = matchmaker->changes.count};
    size_t at = journal_after(&matchmaker->changes, class->bookmark.cleared);
    for (struct slot *slot; (slot = journal_next(&matchmaker->changes, &at));) {
        if (could_be_granted(class, slot))
            return journal_next(&matchmaker->changes, &at) ? best_ranked(class, slot) : slot;
        class->bookmark.cleared = slot->changed;
        if (matchmaker->budget <= 0)
            return NULL;
    }
    *is_final = true;
    return NULL;
}
