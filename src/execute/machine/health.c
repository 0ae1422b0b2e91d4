#include "execute/machine/health.h"

#include "base/log.h"
#include "execute/slots/slots.h"

void health_describe(const struct health *health, struct classad *ad)
{
    AUTO_BUFFER struct buffer reasons = {0};
    for (size_t cause = 0; cause < HEALTH_DISK_BEING_FREED; cause++)
        if (health->reasons[cause])
            buffer_printf(&reasons, reasons.size ? "; %s" : "%s", health->reasons[cause]);
    classad_set_bool(ad, ATTR("Healthy"), !reasons.size);
    if (reasons.size)
        classad_set_string(ad, ATTR("HealthReason"), buffer_text(&reasons));
    else
        classad_delete(ad, ATTR("HealthReason"));
}

void health_set(struct execute *execute, enum health_cause cause, const char *reason)
{
    char **kept = &execute->health.reasons[cause];
    if (*kept && reason ? text_equal(*kept, reason) : !*kept && !reason)
        return;
    if (reason)
        log_warning("taking no jobs: %s", reason);
    else
        log_info("no longer true: %s", *kept);
    free(*kept);
    *kept = reason ? xstrdup(reason) : NULL;
    health_describe(&execute->health, execute->ad);
    slots_settle_all(execute);
}

bool health_closes_slots(const struct health *health)
{
    for (size_t cause = 0; cause < HEALTH_CAUSE_COUNT; cause++)
        if (health->reasons[cause])
            return true;
    return false;
}

void health_release(struct health *health)
{
    for (size_t cause = 0; cause < HEALTH_CAUSE_COUNT; cause++)
        free(health->reasons[cause]);
}
