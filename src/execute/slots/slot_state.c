#include "execute/slots/slot_state.h"

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/jobs/run.h"
#include "execute/local.h"
#include "execute/slots/drain.h"

struct condition {
    const char *state, *activity;
};

struct value slot_policy(const struct slot *slot, attr_id policy)
{
    const struct run *run = slot->claim ? slot->claim->run : NULL;
    return eval_attr(slot->execute->evaluator, policy, slot->ad, run_is_active(run) ? run->ad : NULL);
}

static struct condition condition_of_claim(const struct claim *claim)
{
    const struct run *run = claim->run;
    if (!run_is_active(run))
        return (struct condition){"Claimed", "Idle"};
    if (run->stop != RUN_NOT_STOPPED)
        return (struct condition){"Preempting", run->stop == RUN_VACATING ? "Vacating" : "Killing"};
    return (struct condition){"Claimed", run->suspended_at ? "Suspended"
                                         : claim->retiring ? "Retiring"
                                                           : "Busy"};
}

static struct condition condition_of(const struct slot *slot)
{
    if (slot->claim)
        return condition_of_claim(slot->claim);
    if (slot->drain)
        return (struct condition){"Drained", slot->drain->is_complete ? "Idle" : "Retiring"};
    return (struct condition){
        value_to_bool(slot_policy(slot, ATTR("IsOwner")), false) ? "Owner" : "Unclaimed", "Idle"};
}

/* A draining slot takes only what the drain's own START allows. */
static void publish_openness(struct slot *slot, const char *state)
{
    const struct execute *execute = slot->execute;
    const struct drain *drain = slot->drain;
    struct expr *start = drain && !drain->is_closed ? drain->start : NULL;
    bool is_closed = execute->is_stopping || health_closes_slots(&execute->health) ||
                     text_equal(state, "Owner") || (drain && !start);
    if (is_closed == slot->is_closed && start == slot->drain_start)
        return;
    slot->is_closed = is_closed;
    slot->drain_start = start;
    classad_inherit(slot->ad, ATTR("Requirements"));
    classad_inherit(slot->ad, ATTR("Start"));
    if (is_closed)
        classad_set_bool(slot->ad, ATTR("Requirements"), false);
    if (start)
        classad_set_expr(slot->ad, ATTR("Start"), start);
    slot->execute->ads_version++;
    advert_now(slot);
}

/* The total for the present condition runs as an expression, but only from its first second on, so that short
 * jobs pay nothing. */
static void update_total_time(struct slot *slot, bool goes_on)
{
    int64_t now = clock_wall_seconds();
    int64_t uncounted =
        slot->is_timed ? 0 : now - classad_get_int(slot->ad, ATTR("EnteredCurrentActivity"), now);
    if (uncounted <= 0 && (goes_on || !slot->is_timed))
        return;
    attr_id attr = attr_printf("TotalTime%s%s", slot->state, slot->activity);
    int64_t total = uncounted + (classad_overrides(slot->ad, attr) ? classad_get_int(slot->ad, attr, 0) : 0);
    AUTO_FREE char *text =
        goes_on ? xasprintf("time() - %lld", (long long)(now - total)) : xasprintf("%lld", (long long)total);
    (void)classad_set_parsed(slot->ad, attr, text, &(struct error){0});
    slot->is_timed = goes_on;
    advert_at_leisure(slot);
}

static void hide_parents_times(struct slot *slot)
{
    const attr_id times[] = {ATTR("TotalTimeOwnerIdle"), ATTR("TotalTimeUnclaimedIdle"),
                             ATTR("TotalTimeDrainedIdle"), ATTR("TotalTimeDrainedRetiring")};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        classad_delete(slot->ad, times[i]);
}

void slot_settle(struct slot *slot)
{
    struct condition now = condition_of(slot);
    if (!slot->parent)
        publish_openness(slot, now.state);
    bool is_new_state = !slot->state || !text_equal(now.state, slot->state);
    bool goes_on = !is_new_state && text_equal(now.activity, slot->activity);
    if (slot->state)
        update_total_time(slot, goes_on);
    else if (slot->parent)
        hide_parents_times(slot);
    if (goes_on)
        return;
    slot->state = now.state;
    slot->activity = now.activity;
    classad_set_string(slot->ad, ATTR("Activity"), now.activity);
    classad_set_int(slot->ad, ATTR("EnteredCurrentActivity"), clock_wall_seconds());
    if (is_new_state) {
        classad_set_string(slot->ad, ATTR("State"), now.state);
        classad_set_int(slot->ad, ATTR("EnteredCurrentState"), clock_wall_seconds());
        advert_now(slot);
    } else {
        advert_soon(slot);
    }
    if (slot->parent)
        advert_children_changed(slot->parent);
}

bool slot_accepts(const struct slot *slot, const struct classad *job)
{
    return execute_is_local(slot->execute) ||
           value_to_bool(eval_attr(slot->execute->evaluator, ATTR("Requirements"), slot->ad, job), false);
}
