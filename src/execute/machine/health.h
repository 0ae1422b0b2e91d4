/* health.h: whether the machine is fit for jobs. A sick one closes its slots, and leaves running jobs alone.
 */
#pragma once

#include "classad/classad.h"

struct execute;

enum health_cause {
    HEALTH_DISK_FULL,
    HEALTH_DISK_BROKEN,
    HEALTH_QUARANTINE,
    HEALTH_DISK_BEING_FREED, /* closes the slots for a moment, but is no sickness */
    HEALTH_CAUSE_COUNT
};

struct health {
    char *reasons[HEALTH_CAUSE_COUNT];
};

/* NULL withdraws the cause. */
void health_set(struct execute *execute, enum health_cause cause, const char *reason);
bool health_closes_slots(const struct health *health);
/* Healthy and HealthReason. */
void health_describe(const struct health *health, struct classad *ad);
void health_release(struct health *health);
