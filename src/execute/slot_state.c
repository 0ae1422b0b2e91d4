#include "execute/slot_state.h"

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/claims.h"
#include "execute/run.h"

struct condition {
    const char *state, *activity;
};

static struct condition condition_of_claim(const struct claim *claim)
{
    const struct run *run = claim->run;
    if (!run_is_active(run))
        return (struct condition){"Claimed", "Idle"};
    if (run->stop != RUN_NOT_STOPPED)
        return (struct condition){"Preempting", run->stop == RUN_VACATING ? "Vacating" : "Killing"};
    return (struct condition){"Claimed", claim->retiring ? "Retiring" : "Busy"};
}

static struct condition condition_of(const struct slot *slot)
{
    return slot->claim ? condition_of_claim(slot->claim) : (struct condition){"Unclaimed", "Idle"};
}

static void publish_openness(struct slot *slot)
{
    if (!slot->execute->is_stopping || classad_overrides(slot->ad, ATTR("Requirements")))
        return;
    classad_set_bool(slot->ad, ATTR("Requirements"), false);
    advert_now(slot);
}

void slot_settle(struct slot *slot)
{
    if (!slot->parent)
        publish_openness(slot);
    struct condition now = condition_of(slot);
    bool is_new_state = !slot->state || !text_equal(now.state, slot->state);
    if (!is_new_state && text_equal(now.activity, slot->activity))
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
    return value_to_bool(eval_attr(slot->execute->evaluator, ATTR("Requirements"), slot->ad, job), false);
}
