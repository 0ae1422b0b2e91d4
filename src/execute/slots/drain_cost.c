#include "execute/slots/drain_cost.h"

#include "base/clock.h"
#include "execute/jobs/run.h"

enum {
    /* Every slot's ad carries the totals, so while one grows it is sent only when it is off by a tenth. */
    STEP_DIVISOR = 10
};

void drain_cost_add_eviction(const struct claim *claim)
{
    const struct slot *slot = claim->slot;
    slot->execute->drain_cost.badput_ms += slot->free[RESOURCE_CPUS].amount * run_unsuspended_ms(claim->run);
}

static bool publish(struct classad *ad, attr_id attr, int64_t ms, bool is_growing)
{
    int64_t old = classad_get_int(ad, attr, 0);
    if (ms / 1000 - old <= (is_growing ? old / STEP_DIVISOR : 0))
        return false;
    classad_set_int(ad, attr, ms / 1000);
    return true;
}

void drain_cost_review(struct execute *execute)
{
    struct drain_cost *cost = &execute->drain_cost;
    int64_t now = clock_steady_ms(), cores = 0;
    VEC_FOREACH (slot, &execute->slots)
        if ((*slot)->drain && !(*slot)->claim)
            cores += MAX((*slot)->free[RESOURCE_CPUS].amount, 0);
    cost->unclaimed_ms += cores * (now - (cost->counted_at ?: now));
    cost->counted_at = now;
    bool has_changed = publish(execute->ad, ATTR("TotalMachineDrainingBadput"), cost->badput_ms, false);
    if (publish(execute->ad, ATTR("TotalMachineDrainingUnclaimedTime"), cost->unclaimed_ms, cores) ||
        has_changed)
        slots_settle_all(execute);
}
