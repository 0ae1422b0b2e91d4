#include "analysis/match.h"

#include "base/text.h"
#include "classad/clauses.h"
#include "classad/eval.h"

enum {
    MOST_NAMES_FOLLOWED = 64
};

/* A condition that only names another expression, as START does, gives way to that one's conditions. */
static void find_conditions(const struct classad *ad, attr_id attr, struct attr_set *followed,
                            struct conditions *conditions)
{
    AUTO_CLAUSES struct clauses clauses = {0};
    clauses_of_attr(ad, attr, &clauses);
    VEC_FOREACH (clause, &clauses) {
        attr_id name = expr_own_attr(*clause);
        if (name && classad_has(ad, name) && !classad_is_literal(ad, name) &&
            followed->count < MOST_NAMES_FOLLOWED && attr_set_add(followed, name))
            find_conditions(ad, name, followed, conditions);
        else
            VEC_PUSH(conditions, (struct condition){.expr = expr_ref(*clause)});
    }
}

static struct conditions conditions_of(const struct classad *ad)
{
    struct conditions conditions = {0};
    AUTO_ATTR_SET struct attr_set followed = {0};
    find_conditions(ad, ATTR("Requirements"), &followed, &conditions);
    return conditions;
}

static void conditions_release(struct conditions *conditions)
{
    VEC_FOREACH (condition, conditions)
        expr_unref(condition->expr);
    VEC_RELEASE(conditions);
}

struct pairing {
    const struct classad *my, *target;
};

static void count_conditions(struct evaluator *evaluator, struct conditions *conditions, struct pairing now,
                             struct pairing drained)
{
    bool meets_earlier = true, is_same = now.my == drained.my && now.target == drained.target;
    VEC_FOREACH (condition, conditions) {
        bool met = value_to_bool(eval_expr(evaluator, condition->expr, now.my, now.target), false);
        bool met_if_drained =
            is_same ? met
                    : value_to_bool(eval_expr(evaluator, condition->expr, drained.my, drained.target), false);
        meets_earlier &= met || met_if_drained;
        condition->met += met;
        condition->met_if_drained += met_if_drained;
        condition->met_with_earlier += meets_earlier;
    }
}

static bool wants(struct evaluator *evaluator, const struct classad *my, const struct classad *target)
{
    return value_to_bool(eval_attr(evaluator, ATTR("Requirements"), my, target), false);
}

static enum verdict judge(struct evaluator *evaluator, const struct classad *job,
                          const struct analysed_slot *slot)
{
    bool wants_now = wants(evaluator, job, slot->now);
    if (wants_now && wants(evaluator, slot->now, job)) {
        const char *user = classad_get_string(slot->now, ATTR("RemoteUser"), NULL);
        return !user                                                         ? VERDICT_AVAILABLE
               : text_equal(user, classad_get_string(job, ATTR("User"), "")) ? VERDICT_SERVES_OWNER
                                                                             : VERDICT_SERVES_OTHERS;
    }
    bool wants_drained = wants(evaluator, job, slot->drained);
    if (wants_drained && wants(evaluator, slot->drained, job))
        return VERDICT_IF_DRAINED;
    return wants_now || wants_drained ? VERDICT_SLOT_REJECTS : VERDICT_JOB_REJECTS;
}

struct job_analysis *job_analyse(const struct classad *job, const struct analysed_slots *slots)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct job_analysis *analysis = NEW(struct job_analysis);
    analysis->conditions = conditions_of(job);
    VEC_FOREACH (slot, &slots->list) {
        count_conditions(evaluator, &analysis->conditions, (struct pairing){job, slot->now},
                         (struct pairing){job, slot->drained});
        enum verdict verdict = judge(evaluator, job, slot);
        size_t earlier = analysis->slots[verdict]++;
        if (earlier < ANALYSIS_EXAMPLES)
            analysis->examples[verdict][earlier] = slot->now;
    }
    return analysis;
}

void job_analysis_free(struct job_analysis *analysis)
{
    if (analysis)
        conditions_release(&analysis->conditions);
    free(analysis);
}

size_t job_analysis_matches(const struct job_analysis *analysis)
{
    size_t matches = 0;
    for (size_t verdict = VERDICT_SERVES_OWNER; verdict < VERDICT_COUNT; verdict++)
        matches += analysis->slots[verdict];
    return matches;
}

static void count_matches(struct evaluator *evaluator, const struct classad *slot,
                          const struct job_kind *kind, struct slot_matches *matches)
{
    const struct classad *job = kind->jobs.items[0];
    bool is_wanted = wants(evaluator, slot, job), is_wanting = wants(evaluator, job, slot);
    matches->wanted_by_slot += is_wanted ? kind->jobs.count : 0;
    matches->wanting_slot += is_wanting ? kind->jobs.count : 0;
    matches->both += is_wanted && is_wanting ? kind->jobs.count : 0;
}

struct slot_analysis *slot_analyse(const struct analysed_slot *slot, const struct job_kinds *kinds)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct slot_analysis *analysis = NEW(struct slot_analysis);
    analysis->conditions = conditions_of(slot->now);
    VEC_FOREACH (kind, &kinds->list) {
        const struct classad *job = (*kind)->jobs.items[0];
        count_conditions(evaluator, &analysis->conditions, (struct pairing){slot->now, job},
                         (struct pairing){slot->drained, job});
        count_matches(evaluator, slot->now, *kind, &analysis->now);
        count_matches(evaluator, slot->drained, *kind, &analysis->drained);
    }
    return analysis;
}

void slot_analysis_free(struct slot_analysis *analysis)
{
    if (analysis)
        conditions_release(&analysis->conditions);
    free(analysis);
}
