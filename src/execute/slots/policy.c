#include "execute/slots/policy.h"

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/jobs/run.h"
#include "execute/slots/retirement.h"
#include "execute/slots/slot_job.h"
#include "execute/slots/slot_state.h"

static bool is_true(const struct claim *claim, attr_id policy)
{
    return value_to_bool(slot_policy(claim->slot, policy), false);
}

void policy_review(struct claim *claim)
{
    struct run *run = claim->run;
    if (!run_is_active(run) || run->stop == RUN_KILLING)
        return;
    slot_job_publish_times(run);
    if (run->stop == RUN_VACATING) {
        if (is_true(claim, ATTR("KILL")))
            run_stop(run, &(struct stop_request){.mode = STOP_FAST});
        return;
    }
    bool is_suspended = run->suspended_at,
         would_suspend = !is_suspended && is_true(claim, ATTR("WANT_SUSPEND"));
    if (!would_suspend && !(claim->retiring & RETIRE_FOR_POLICY) && is_true(claim, ATTR("PREEMPT"))) {
        retirement_begin(claim, RETIRE_FOR_POLICY);
        return;
    }
    bool by_user = run_is_suspended_by_user(run);
    if ((by_user && !is_suspended) || (would_suspend && is_true(claim, ATTR("SUSPEND"))))
        run_suspend(run, true);
    else if (is_suspended && !by_user && is_true(claim, ATTR("CONTINUE")))
        run_suspend(run, false);
    retirement_review(claim);
}

/* NAMEValue is an expression's present value, and NAMETime says since when. */
static void latch(struct slot *slot, const char *name)
{
    attr_id value = attr_printf("%sValue", name), time = attr_printf("%sTime", name);
    if (!value || !time)
        return;
    int64_t now = value_to_int(slot_policy(slot, attr_of(name)), 0);
    if (classad_has(slot->ad, value) && classad_get_int(slot->ad, value, 0) == now)
        return;
    classad_set_int(slot->ad, value, now);
    classad_set_int(slot->ad, time, clock_wall_seconds());
    advert_soon(slot);
}

void policy_review_all(struct execute *execute)
{
    AUTO_STRINGS struct strings latched = {0};
    strings_split(&latched, config_string(execute->service->config, KNOB_STARTD_LATCH_EXPRS),
                  LIST_SEPARATORS);
    VEC_FOREACH (slot, &execute->slots) {
        VEC_FOREACH (name, &latched)
            latch(*slot, *name);
        slot_settle(*slot);
        CHILDREN_FOREACH (child, *slot)
            slot_settle(child);
    }
    claims_visit(execute, policy_review);
}
