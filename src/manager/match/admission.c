#include "manager/match/admission.h"

#include "manager/match/charges.h"
#include "manager/match/demand.h"
#include "manager/match/recall.h"
#include "manager/match/weights.h"

static bool is_limited(const struct meter *meter)
{
    return isfinite(meter->most);
}

static bool is_capped(const struct charge *charge)
{
    CHARGE_FOREACH (it, charge)
        if (is_limited(it.meter))
            return true;
    return false;
}

/* Narrow jobs would otherwise take each unit as it comes free, and a wide one would never start. */
static double kept_from(const struct matchmaker *matchmaker, const struct meter *meter,
                        const struct submitter *submitter)
{
    const struct job_class *keeper = meter->keeper;
    bool binds = keeper && keeper->place.submitter != submitter &&
                 shares_should_make_room(&matchmaker->shares, submitter, keeper->place.submitter, 0,
                                         keeper->need.weight);
    return binds ? meter->kept : 0;
}

/* The first meter without room for the charge, or none. Nobody knows what machines run before they say. */
static struct charge_cursor first_obstacle(const struct matchmaker *matchmaker, const struct charge *charge,
                                           enum ledger through)
{
    CHARGE_FOREACH (it, charge)
        if (is_limited(it.meter) &&
            (matchmaker->roll.unheard ||
             it.amount > meter_room(it.meter, through) - kept_from(matchmaker, it.meter, charge->submitter)))
            return it;
    return (struct charge_cursor){0};
}

struct charge_cursor admission_obstacle(const struct job_class *class)
{
    CHARGE_FOREACH (it, &class->need)
        if (it.meter == class->held_at)
            return it;
    return first_obstacle(class->access->matchmaker, &class->need, LEDGER_GRANTED);
}

static void follow_limits(struct job_class *class, const struct classad *view)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    if (!class->computes_limits)
        return;
    struct value value = eval_attr(matchmaker->evaluator, ATTR("ConcurrencyLimits"), class->ad, view);
    const char *limits = value_to_string(value, "");
    if (charge_has_limits(&class->need, limits))
        return;
    struct charge need = charge_of(matchmaker, class->place.submitter->name, class->need.weight, limits);
    charge_release(matchmaker, &class->need);
    class->need = need;
}

void admission_price(struct job_class *class, const struct slot *slot, const struct classad *view)
{
    follow_limits(class, view);
    class->need.weight = weight_of_fit(slot);
    class->is_priced = true;
}

static void skip(struct job_class *class)
{
    if (!class->has_skipped)
        LIST_INSERT_HEAD(&class->access->matchmaker->skippers, class, skipper_link);
    class->has_skipped = true;
}

bool admission_considers(struct job_class *class, const struct slot *slot)
{
    if (!class->computes_limits && (slot->is_partitionable || !is_capped(&class->need)))
        return true;
    admission_price(class, slot, slot->view);
    struct charge_cursor obstacle = first_obstacle(class->access->matchmaker, &class->need, LEDGER_GRANTED);
    if (!obstacle.meter)
        return true;
    bool is_limit = obstacle.step <= class->need.draws.count;
    bool differs_elsewhere = is_limit ? class->computes_limits
                                      : !slot->is_partitionable && obstacle.amount > 1 &&
                                            meter_room(obstacle.meter, LEDGER_GRANTED) >= 1;
    if (differs_elsewhere)
        skip(class);
    return !differs_elsewhere;
}

static void release_class(struct job_class *class)
{
    if (class->held_at)
        LIST_REMOVE(class, held_link);
    class->held_at = NULL;
}

static void wake(struct meter *meter)
{
    for (struct job_class *class = NULL; (class = LIST_FIRST(&meter->held));) {
        release_class(class);
        class_requeue(class);
    }
}

void meter_open(struct meter *meter)
{
    if (meter->keeper)
        TAKE(meter->keeper)->keeps = NULL;
    wake(meter);
}

void admission_stop_keeping(struct job_class *class)
{
    if (class->keeps)
        meter_open(class->keeps);
}

static void hold(struct job_class *class, struct charge_cursor obstacle)
{
    const struct shares *shares = &class->access->matchmaker->shares;
    struct meter *meter = obstacle.meter;
    if (class->keeps != meter)
        admission_stop_keeping(class);
    const struct job_class *keeper = meter->keeper;
    if (obstacle.amount <= meter->most &&
        (!keeper || keeper == class ||
         shares_compare(shares, class->place.submitter, 0, keeper->place.submitter, 0, LEDGER_GRANTED) < 0)) {
        if (keeper)
            meter->keeper->keeps = NULL;
        meter->keeper = class;
        meter->kept = obstacle.amount;
        class->keeps = meter;
    }
    class->held_at = meter;
    class->could_be_admitted = obstacle.amount <= meter->most + METER_TOLERANCE;
    LIST_INSERT_HEAD(&meter->held, class, held_link);
    class_requeue(class);
}

bool admission_admit(struct job_class *class, const struct slot *slot)
{
    admission_price(class, slot, slot->view);
    struct charge_cursor obstacle = first_obstacle(class->access->matchmaker, &class->need, LEDGER_GRANTED);
    if (obstacle.meter)
        hold(class, obstacle);
    else
        admission_stop_keeping(class);
    return !obstacle.meter;
}

bool admission_allows_swap(struct job_class *class, struct claim *const *claims, size_t count,
                           enum ledger through)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    if (!is_capped(&class->need))
        return true;
    for (size_t i = 0; i < count; i++)
        if (!claim_is_counted_out(claims[i], through))
            charge_post(matchmaker, &claims[i]->charge, through, -1);
    bool allows = !first_obstacle(matchmaker, &class->need, through).meter;
    for (size_t i = 0; i < count; i++)
        if (!claim_is_counted_out(claims[i], through))
            charge_post(matchmaker, &claims[i]->charge, through, 1);
    return allows;
}

static void stop_skipping(struct job_class *class)
{
    if (class->has_skipped)
        LIST_REMOVE(class, skipper_link);
    class->has_skipped = false;
}

static void retry_skippers(struct matchmaker *matchmaker)
{
    for (struct job_class *class = NULL; (class = LIST_FIRST(&matchmaker->skippers));) {
        stop_skipping(class);
        class->bookmark = (struct bookmark){0};
        matchmaker->supply_grew = true;
    }
}

static void note_room(struct matchmaker *matchmaker, struct meter *meter)
{
    if (is_limited(meter) && meter_room(meter, LEDGER_GRANTED) > 2 * METER_TOLERANCE) {
        wake(meter);
        retry_skippers(matchmaker);
    }
}

void admission_note_release(struct matchmaker *matchmaker, const struct charge *charge)
{
    VEC_FOREACH (draw, &charge->draws)
        note_room(matchmaker, &draw->limit->meter);
    note_room(matchmaker, &charge->submitter->usage);
    for (struct group *group = charge->submitter->group; group; group = group->parent)
        note_room(matchmaker, &group->cap);
}

void admission_forget(struct job_class *class)
{
    release_class(class);
    admission_stop_keeping(class);
}

void admission_drop_class(struct job_class *class)
{
    admission_forget(class);
    stop_skipping(class);
}

void admission_reconsider(struct matchmaker *matchmaker)
{
    struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(&matchmaker->classes, &at));) {
        admission_stop_keeping(class);
        if (class->held_at)
            wake(class->held_at);
    }
    retry_skippers(matchmaker);
    recall_note_event(matchmaker);
}

void admission_check_excess(struct matchmaker *matchmaker)
{
    matchmaker->may_have_excess = true;
}

/* All the claims at a meter that is over its limit are recalled, as nobody knows which would end first. Going
 * backwards, the visit misses no slot when another is removed. */
bool admission_recall_excess(struct matchmaker *matchmaker)
{
    size_t *left = &matchmaker->slots_left_to_check;
    if (!*left && matchmaker->may_have_excess && !matchmaker->roll.unheard) {
        matchmaker->may_have_excess = false;
        *left = matchmaker->all_slots.count;
    }
    for (*left = MIN(*left, matchmaker->all_slots.count); *left && matchmaker->budget > 0;) {
        int64_t seen = 0;
        --*left;
        CLAIMS_FOREACH (claim, matchmaker->all_slots.items[*left]) {
            seen++;
            if (!claim->is_recalled && charge_is_in_excess(&claim->charge))
                claim_recall(claim, RECALL_AFTER_JOB);
        }
        matchmaker->budget -= 1 + seen / CLAIMS_PER_UNIT_OF_WORK;
    }
    return !*left && (!matchmaker->may_have_excess || matchmaker->roll.unheard);
}
