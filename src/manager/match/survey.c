/* survey.c: the part of a class's review that looks for slots to reserve, and in the end takes the best. */
#include "manager/match/state.h"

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
    class->review.survey.preempts = preempt_is_wanted(class);
    class->review.survey.gathers = gather_is_wanted(class);
}

void survey_slot(struct job_class *class, struct slot *slot)
{
    struct survey *survey = &class->review.survey;
    struct ladder_key key;
    class->access->matchmaker->budget -= survey->preempts || survey->gathers;
    if (survey->preempts && preempt_survey(class, slot, &key))
        VEC_PUSH(&survey->to_preempt, key);
    if (survey->gathers && gather_survey(class, slot, &key))
        VEC_PUSH(&survey->to_gather, key);
    survey->gathers = survey->gathers && survey->to_gather.count < ENOUGH_PLACES_TO_GATHER;
}

static int by_key(const void *a, const void *b)
{
    return ladder_key_compare(a, b);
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
    VEC_FOREACH (key, &survey->to_preempt) {
        struct slot *slot = intmap_get(&matchmaker->slots, key->id);
        while (slot && matchmaker->budget > -OVERDRAFT && preempt_is_wanted(class) &&
               preempt_reserve(class, slot))
            reservations_trim(class);
    }
    sort(&survey->to_gather);
    VEC_FOREACH (key, &survey->to_gather) {
        struct slot *slot = intmap_get(&matchmaker->slots, key->id);
        if (slot && gather_is_wanted(class))
            gather_reserve(class, slot);
    }
    survey_release(survey);
}
