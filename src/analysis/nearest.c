#include "analysis/nearest.h"

#include <math.h>

#include "base/text.h"
#include "classad/print.h"

void nearest_release(struct nearest *nearest)
{
    buffer_release(&nearest->wanted);
    buffer_release(&nearest->offered);
}

static size_t count_other_failures(struct evaluator *evaluator, const struct classad *job,
                                   const struct conditions *conditions, const struct condition *condition,
                                   const struct classad *slot)
{
    size_t failures = 0;
    VEC_FOREACH (other, conditions)
        failures += other != condition && !value_to_bool(eval_expr(evaluator, other->expr, job, slot), false);
    return failures;
}

/* NAN if the two cannot be compared. */
static double distance(struct value wanted, struct value offered)
{
    if (wanted.type == VALUE_STRING && offered.type == VALUE_STRING)
        return (double)text_distance(wanted.string, offered.string);
    return fabs(value_to_real(wanted, NAN) - value_to_real(offered, NAN));
}

static void set_literal(struct buffer *literal, struct value value)
{
    buffer_truncate(literal, 0);
    value_print(value, CLASSAD_OLD, literal);
}

struct nearest nearest_find(const struct classad *job, const struct conditions *conditions,
                            const struct condition *condition, const struct analysed_slots *slots)
{
    struct nearest nearest = {0};
    AUTO_EXPR struct expr *bound = clause_as_demand(condition->expr, job, &nearest.attr, &nearest.relation);
    if (!bound)
        return (struct nearest){0};
    nearest.request = expr_own_attr(bound);
    /* A value lasts only until its evaluator is used again. */
    CLEANUP(evaluator_free) struct evaluator *of_job = evaluator_new();
    CLEANUP(evaluator_free) struct evaluator *of_slot = evaluator_new();
    double least = INFINITY;
    VEC_FOREACH (slot, &slots->list) {
        size_t failures = count_other_failures(of_job, job, conditions, condition, slot->drained);
        struct value wanted = eval_expr(of_job, bound, job, slot->drained);
        struct value offered = eval_attr(of_slot, nearest.attr, slot->drained, job);
        double gap = distance(wanted, offered);
        bool is_nearer = !nearest.slot || failures < nearest.other_failures ||
                         (failures == nearest.other_failures && gap < least);
        if (isnan(gap) || !is_nearer ||
            value_to_bool(eval_expr(of_job, condition->expr, job, slot->drained), false))
            continue;
        least = gap;
        nearest.slot = slot->now;
        nearest.other_failures = failures;
        set_literal(&nearest.wanted, eval_expr(of_job, bound, job, slot->drained));
        set_literal(&nearest.offered, offered);
    }
    return nearest;
}
