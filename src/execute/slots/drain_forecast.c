#include "execute/slots/drain_forecast.h"

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/jobs/run.h"
#include "execute/slots/retirement.h"

enum {
    /* Time alone changes the figures, so they are sent when off by a tenth, or a completion by this much. */
    COMPLETION_STEP_SECONDS = 30,
    BADPUT_DIVISOR = 10
};

struct forecast {
    int64_t badput, seconds; /* lost core-seconds, and the time until the slot is empty */
};

static void add_job(const struct slot *slot, struct forecast *graceful, struct forecast *quick)
{
    const struct claim *claim = slot->claim;
    if (!claim || !run_is_active(claim->run))
        return;
    int64_t cores = slot->free[RESOURCE_CPUS].amount, age = run_unsuspended_ms(claim->run) / 1000;
    int64_t vacate = retirement_vacate_seconds(claim), retire = MAX(retirement_seconds_left(claim), vacate);
    *graceful = (struct forecast){graceful->badput + cores * (age + retire), MAX(graceful->seconds, retire)};
    *quick = (struct forecast){quick->badput + cores * (age + vacate), MAX(quick->seconds, vacate)};
}

static bool publish(struct classad *ad, attr_id badput, attr_id completion, struct forecast forecast)
{
    int64_t old = classad_get_int(ad, badput, -1), done_at = clock_wall_seconds() + forecast.seconds;
    if (llabs(forecast.badput - old) <= old / BADPUT_DIVISOR &&
        (!forecast.seconds || llabs(done_at - classad_get_int(ad, completion, 0)) < COMPLETION_STEP_SECONDS))
        return false;
    classad_set_int(ad, badput, forecast.badput);
    classad_set_int(ad, completion, done_at);
    return true;
}

void drain_forecast_publish(struct slot *slot)
{
    struct forecast graceful = {0}, quick = {0};
    add_job(slot, &graceful, &quick);
    CHILDREN_FOREACH (child, slot)
        add_job(child, &graceful, &quick);
    bool has_changed = publish(slot->ad, ATTR("ExpectedMachineGracefulDrainingBadput"),
                               ATTR("ExpectedMachineGracefulDrainingCompletion"), graceful);
    if (publish(slot->ad, ATTR("ExpectedMachineQuickDrainingBadput"),
                ATTR("ExpectedMachineQuickDrainingCompletion"), quick) ||
        has_changed)
        advert_soon(slot);
}
