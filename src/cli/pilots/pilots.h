/* pilots.h: execute machines that are jobs of another batch system. */
#pragma once

#include <signal.h>

#include "cli/pilots/engine.h"
#include "config/config.h"

/* The seconds that a job says it needs at most, as a slot's policy reads them. */
#define PILOT_JOB_SECONDS \
    "(TARGET.AllowedExecuteDuration ?: TARGET.AllowedJobDuration ?: TARGET.MaxRuntime ?: 0)"

struct pilot_plan {
    const struct engine *engine;
    struct allocation size;
    int64_t most, idle_seconds, drain_seconds, interval_seconds;
    const char *name;
    const char *manager, *config_file; /* may be NULL */
    struct strings engine_options;
    bool serves_everyone; /* jobs run as the sender, and so can read what it can: perhaps the signing key */
};

/* The end of an allocation is kept free of jobs, to clean up in. */
static inline int64_t pilot_margin_seconds(int64_t seconds)
{
    return seconds < 600 ? seconds / 10 : 60;
}

/* Keeps pilots in flight until one of the signals, which must be blocked, arrives. */
bool fleet_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err);

/* How many pilots the access point's waiting jobs would fill. */
bool demand_measure(const struct config *config, const struct pilot_plan *plan, int64_t *pilots,
                    struct error *err);

/* Is one pilot. Standard input has its token on the first line, and then its configuration. */
bool node_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err);
