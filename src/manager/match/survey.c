#include "manager/match/survey.h"

#include "manager/match/gather.h"
#include "manager/match/preempt.h"
#include "manager/match/reservations.h"

enum {
    ENOUGH_PLACES_TO_GATHER = 16,
    OVERDRAFT = 4096, /* of the budget; the next review goes on from there */
};

void survey_release(struct survey *survey)
{
    VEC_RELEASE(&survey->to_preempt);
    VEC_RELEASE(&survey->to_gather);
    *survey = (struct survey){0};
}

void survey_begin(struct job_class *class)
{
    class->review.survey.by_priority = preempt_has_grounds_in_priority(class);
    class->review.survey.preempts = preempt_is_wanted(class);
    class->review.survey.gathers = gather_is_wanted(class);
}

void survey_slot(struct job_class *class, struct slot *slot)
{
    struct survey *survey = &class->review.survey;
    struct prospect prospect = {0};
    class->access->matchmaker->budget -= survey->preempts || survey->gathers;
    if (survey->preempts && preempt_survey(class, slot, &prospect))
        VEC_PUSH(&survey->to_preempt, prospect);
    if (survey->gathers && gather_survey(class, slot, &prospect.key))
        VEC_PUSH(&survey->to_gather, (struct prospect){.key = prospect.key});
    survey->gathers = survey->gathers && survey->to_gather.count < ENOUGH_PLACES_TO_GATHER;
}

static int by_key(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    struct ladder_key scores_of_b = b->key;
    scores_of_b.id = a->key.id;
    if (ladder_key_compare(&a->key, &scores_of_b) == 0 && a->preference != b->preference)
        return a->preference > b->preference ? -1 : 1;
    return ladder_key_compare(&a->key, &b->key);
}

static void sort(struct prospects *prospects)
{
    if (prospects->count)
        qsort(prospects->items, prospects->count, sizeof *prospects->items, by_key);
}

void survey_finish(struct job_class *class)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    struct survey *survey = &class->review.survey;
    sort(&survey->to_preempt);
    VEC_FOREACH (prospect, &survey->to_preempt) {
        struct slot *slot = intmap_get(&matchmaker->slots, prospect->key.id);
        while (slot && matchmaker->budget > -OVERDRAFT && preempt_is_wanted(class) &&
               preempt_reserve(class, slot))
            reservations_trim(class);
    }
    sort(&survey->to_gather);
    VEC_FOREACH (prospect, &survey->to_gather) {
        struct slot *slot = intmap_get(&matchmaker->slots, prospect->key.id);
        if (slot && gather_is_wanted(class))
            gather_reserve(class, slot);
    }
    survey_release(survey);
}
