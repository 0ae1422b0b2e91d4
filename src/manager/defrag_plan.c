#include "manager/defrag_plan.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "classad/eval.h"

enum {
    SECONDS_PER_DAY = 24 * 3600
};

struct target {
    char *slot, *request_id;
    double rank;
};

struct defrag_plan {
    const struct defrag_policy *policy;
    struct evaluator *evaluator;
    int64_t draining, whole;
    VEC(struct target) to_drain, to_cancel;
};

static bool read_expr(const char *text, struct expr **expr, struct error *err)
{
    return !*text || (*expr = expr_parse(text, CLASSAD_OLD, err)) ||
           error_prefix(err, "cannot defragment by '%.200s'", text);
}

bool defrag_policy_read(struct defrag_policy *policy, const struct msg_defrag *message, const char *owner,
                        struct error *err)
{
    *policy = (struct defrag_policy){.max_draining = message->max_draining,
                                     .max_whole = message->max_whole,
                                     .speed = (enum drain_speed)message->speed,
                                     .start = xstrdup(message->start),
                                     .reason = xasprintf("Defrag %s", owner)};
    if (message->speed > DRAIN_FAST)
        return error_set(err, ERROR_UNSUPPORTED, "this manager does not know that draining schedule");
    return read_expr(message->requirements, &policy->requirements, err) &&
           read_expr(message->rank, &policy->rank, err) && read_expr(message->whole, &policy->whole, err) &&
           read_expr(message->cancel, &policy->cancel, err);
}

void defrag_policy_release(struct defrag_policy *policy)
{
    expr_unref(policy->requirements);
    expr_unref(policy->rank);
    expr_unref(policy->whole);
    expr_unref(policy->cancel);
    free(policy->start);
    free(policy->reason);
    *policy = (struct defrag_policy){0};
}

struct defrag_plan *defrag_plan_new(const struct defrag_policy *policy)
{
    struct defrag_plan *plan = NEW(struct defrag_plan);
    plan->policy = policy;
    plan->evaluator = evaluator_new();
    return plan;
}

void defrag_plan_free(struct defrag_plan *plan)
{
    if (!plan)
        return;
    VEC_FOREACH (target, &plan->to_drain)
        free(target->slot);
    VEC_FOREACH (target, &plan->to_cancel) {
        free(target->slot);
        free(target->request_id);
    }
    VEC_RELEASE(&plan->to_drain);
    VEC_RELEASE(&plan->to_cancel);
    evaluator_free(plan->evaluator);
    free(plan);
}

static bool holds(const struct defrag_plan *plan, const struct expr *expr, const struct classad *slot)
{
    return expr && value_to_bool(eval_expr(plan->evaluator, expr, slot, NULL), false);
}

static double rank_of(const struct defrag_plan *plan, const struct classad *slot)
{
    const struct expr *expr = plan->policy->rank;
    double rank = expr ? value_to_real(eval_expr(plan->evaluator, expr, slot, NULL), NAN) : 0;
    return isnan(rank) ? -INFINITY : rank;
}

void defrag_plan_add(struct defrag_plan *plan, const struct classad *slot)
{
    const struct defrag_policy *policy = plan->policy;
    if (!classad_get_bool(slot, ATTR("PartitionableSlot"), false) ||
        classad_get_bool(slot, ATTR("Offline"), false))
        return;
    bool is_draining = classad_get_bool(slot, ATTR("Draining"), false);
    if (is_draining && !text_equal(classad_get_string(slot, ATTR("DrainReason"), ""), policy->reason))
        return;
    const char *name = classad_get_string(slot, ATTR("Name"), "");
    bool is_whole = holds(plan, policy->whole, slot);
    plan->whole += is_whole;
    if (is_draining && holds(plan, policy->cancel, slot))
        VEC_PUSH(
            &plan->to_cancel,
            (struct target){.slot = xstrdup(name),
                            .request_id = xstrdup(classad_get_string(slot, ATTR("DrainingRequestId"), ""))});
    else if (is_draining)
        plan->draining++;
    else if (!is_whole && (!policy->requirements || holds(plan, policy->requirements, slot)))
        VEC_PUSH(&plan->to_drain, (struct target){.slot = xstrdup(name), .rank = rank_of(plan, slot)});
}

static int by_rank(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank) : strcmp(a->slot, b->slot);
}

void defrag_plan_finish(struct defrag_plan *plan, int64_t allowance,
                        void (*order)(const struct msg_slot_order *order, void *context), void *context)
{
    const struct defrag_policy *policy = plan->policy;
    VEC_FOREACH (target, &plan->to_cancel)
        order(&(struct msg_slot_order){.action = SLOT_ACTION_CANCEL_DRAIN,
                                       .target = target->slot,
                                       .request_id = target->request_id},
              context);

    allowance = MIN(allowance, (int64_t)plan->to_drain.count);
    if (policy->max_draining >= 0)
        allowance = MIN(allowance, policy->max_draining - plan->draining);
    if (policy->max_whole >= 0)
        allowance = MIN(allowance, policy->max_whole - plan->whole);
    if (allowance > 0)
        qsort(plan->to_drain.items, plan->to_drain.count, sizeof *plan->to_drain.items, by_rank);
    for (int64_t i = 0; i < allowance; i++)
        order(&(struct msg_slot_order){.action = SLOT_ACTION_DRAIN,
                                       .target = plan->to_drain.items[i].slot,
                                       .speed = policy->speed,
                                       .afterwards = DRAIN_THEN_RESUME,
                                       .reason = policy->reason,
                                       .start = policy->start},
              context);
}

int64_t defrag_allowance(uint64_t drains_per_day, int64_t from, int64_t to)
{
    int64_t rate = (int64_t)MIN(drains_per_day, 100 * 1000 * 1000); /* so that no product overflows */
    return to * rate / SECONDS_PER_DAY - from * rate / SECONDS_PER_DAY;
}
