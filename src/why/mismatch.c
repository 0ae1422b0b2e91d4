/* mismatch.c: an idle job that no slot matches, busy or not. */
#include "analysis/nearest.h"
#include "classad/print.h"
#include "why/parts.h"

enum {
    MOST_CONDITIONS = 5,
    MOST_TYPING_MISTAKES = 2
};

static char *text_of(const struct condition *condition)
{
    struct buffer text = {0};
    expr_print(condition->expr, CLASSAD_OLD, &text);
    return buffer_take(&text);
}

static bool is_published(const struct analysed_slots *slots, attr_id attr)
{
    VEC_FOREACH (slot, &slots->list)
        if (classad_has(slot->now, attr))
            return true;
    return false;
}

static attr_id most_similar(const struct classad *slot, attr_id name)
{
    attr_id best = 0, attr = 0;
    size_t least = MOST_TYPING_MISTAKES + 1;
    for (size_t at = 0; (attr = classad_next(slot, &at));) {
        size_t mistakes = text_distance(attr_name(attr), attr_name(name));
        if (mistakes < least && 2 * mistakes < strlen(attr_name(name))) {
            least = mistakes;
            best = attr;
        }
    }
    return best;
}

static void detail_unpublished(struct why *why, const struct classad *job, const struct condition *condition,
                               const struct analysed_slots *slots)
{
    AUTO_REFERENCES struct references read = {0};
    references_of_expr(&read, condition->expr, job);
    VEC_FOREACH (attr, &read.target) {
        if (is_published(slots, *attr))
            continue;
        why_detail(why, "No machine publishes %s.", attr_name(*attr));
        attr_id similar = most_similar(slots->list.items->now, *attr);
        if (similar)
            why_advise(why, "If %s is a mistake for %s, correct it.", attr_name(*attr), attr_name(similar));
    }
}

static const char *unit_of(attr_id attr)
{
    return attr_key(attr) == attr_key(ATTR("Memory")) ? " MiB"
           : attr_key(attr) == attr_key(ATTR("Disk")) ? " KiB"
                                                      : "";
}

static void tell_nearest(const struct inquiry *inquiry, const struct nearest *nearest)
{
    static const struct {
        const char *words, *sign;
    } relations[] = {[RELATION_LESS] = {"below ", "<="},
                     [RELATION_AT_MOST] = {"of at most ", "<="},
                     [RELATION_EQUAL] = {"", "=="},
                     [RELATION_AT_LEAST] = {"of at least ", ">="},
                     [RELATION_GREATER] = {"above ", ">="}};
    const char *name = attr_name(nearest->attr), *offered = buffer_text(&nearest->offered),
               *unit = unit_of(nearest->attr);
    why_detail(inquiry->why, "It asks for %s %s%s%s; the nearest is %s%s, on %s%s.", name,
               relations[nearest->relation].words, buffer_text(&nearest->wanted), unit, offered, unit,
               text_in(nearest->slot, ATTR("Name")),
               nearest->other_failures ? ", which fails another condition too" : "");
    bool is_strict = nearest->relation == RELATION_LESS || nearest->relation == RELATION_GREATER;
    if (nearest->request && !is_strict && *offered != '"')
        why_advise(inquiry->why, "If that will do: kuntur qedit %s %s %s", inquiry->name,
                   attr_name(nearest->request), offered);
    else
        why_advise(inquiry->why, "If that will do, require %s %s %s instead.", name,
                   relations[nearest->relation].sign, offered);
}

static void examine(const struct inquiry *inquiry, const struct classad *job,
                    const struct analysed_slots *slots, const struct conditions *all,
                    const struct condition *condition)
{
    AUTO_NEAREST struct nearest nearest = nearest_find(job, all, condition, slots);
    if (nearest.slot)
        tell_nearest(inquiry, &nearest);
    detail_unpublished(inquiry->why, job, condition, slots);
}

static void explain_conditions(const struct inquiry *inquiry, const struct classad *job,
                               const struct analysed_slots *slots, const struct conditions *all)
{
    struct why *why = inquiry->why;
    size_t unmet = 0;
    VEC_FOREACH (condition, all) {
        if (condition->met || condition->met_if_drained || unmet++ >= MOST_CONDITIONS)
            continue;
        AUTO_FREE char *text = text_of(condition);
        if (why->cause)
            why_detail(why, "Nor does any meet %s.", text);
        else
            why_conclude(why, "unmet-condition", WHY_STUCK,
                         "Job %s is idle because no machine meets its condition %s.", inquiry->name, text);
        examine(inquiry, job, slots, all, condition);
    }
    VEC_FOREACH (condition, all) {
        if (why->cause)
            return;
        AUTO_FREE char *text = text_of(condition);
        if (condition->met_with_earlier < slots->list.count)
            why_detail(why, "%s is met by %zu of %s; with the conditions before it, by %zu.", text,
                       MAX(condition->met, condition->met_if_drained),
                       phrase_count((int64_t)slots->list.count, "slot").text, condition->met_with_earlier);
        if (condition->met_with_earlier)
            continue;
        why_conclude(why, "conflicting-conditions", WHY_STUCK,
                     "Job %s is idle because no machine meets all its conditions at once: those that meet "
                     "the earlier ones fail %s.",
                     inquiry->name, text);
        examine(inquiry, job, slots, all, condition);
    }
    if (!why->cause)
        why_conclude(why, "unmet-condition", WHY_STUCK,
                     "Job %s is idle because its Requirements are true of no machine.", inquiry->name);
}

static void detail_job_attrs(struct why *why, const struct classad *job, const struct classad *slot,
                             const struct condition *condition)
{
    AUTO_REFERENCES struct references read = {0};
    references_of_expr(&read, condition->expr, slot);
    for (size_t i = 0; i < MIN(read.target.count, MOST_CONDITIONS); i++) {
        AUTO_BUFFER struct buffer value = {0};
        attr_id attr = read.target.items[i];
        if (classad_print_attr(job, attr, CLASSAD_OLD, &value))
            why_detail(why, "The job has %s = %s.", attr_name(attr), buffer_text(&value));
        else
            why_detail(why, "The job has no %s.", attr_name(attr));
    }
}

static void explain_refusal(const struct inquiry *inquiry, const struct classad *job,
                            const struct analysed_slots *slots, const struct analysed_slot *slot)
{
    struct why *why = inquiry->why;
    const char *name = text_in(slot->now, ATTR("Name"));
    why_conclude(why, "refused", WHY_STUCK,
                 "Job %s is idle because every open machine that it could use refuses it.", inquiry->name);
    AUTO_JOB_KINDS struct job_kinds kinds = {.slots = slots};
    AUTO_AD struct classad *copy = classad_flat_copy(job);
    (void)job_kinds_add(&kinds, copy);
    CLEANUP(slot_analysis_free) struct slot_analysis *analysis = slot_analyse(slot, &kinds);
    VEC_FOREACH (condition, &analysis->conditions) {
        if (condition->met_if_drained)
            continue;
        AUTO_FREE char *text = text_of(condition);
        why_detail(why, "%s requires %s.", name, text);
        detail_job_attrs(why, job, slot->now, condition);
    }
    why_advise(why,
               "Give the job what that policy asks for, or ask the machine's administrator about its START.");
}

void explain_mismatch(const struct inquiry *inquiry, const struct classad *job,
                      const struct analysed_slots *slots, const struct job_analysis *analysis)
{
    struct why *why = inquiry->why;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    const struct analysed_slot *closed = NULL, *refusing = NULL;
    VEC_FOREACH (slot, &slots->list) {
        if (!value_to_bool(eval_attr(evaluator, ATTR("Requirements"), job, slot->drained), false))
            continue;
        if (closure_of(slot->now) == CLOSURE_NONE)
            refusing = refusing ?: slot;
        else
            closed = closed ?: slot;
    }
    if (refusing) {
        explain_refusal(inquiry, job, slots, refusing);
    } else if (closed) {
        why_conclude(why, "machines-closed", WHY_WAITING,
                     "Job %s is idle because every machine that would suit it is closed to jobs.",
                     inquiry->name);
        why_advise(why, "See what would open one: kuntur why %s", text_in(closed->now, ATTR("Machine")));
    } else {
        explain_conditions(inquiry, job, slots, &analysis->conditions);
        why_advise(why, "Each condition is counted by: kuntur q -better-analyze %s", inquiry->name);
    }
}
