/* pilots.h: execute machines that are jobs of another batch system. */
#pragma once

#include <signal.h>

#include "classad/eval.h"
#include "cli/pilots/engine.h"

struct pilot_plan {
    const struct engine *engine;
    struct allocation size;
    int64_t most, idle_seconds, drain_seconds, interval_seconds, wait_seconds;
    const char *name;
    const char *manager, *config_file, *programs; /* may be NULL */
    struct strings engine_options;
    bool serves_everyone, speaks_json;
};

/* The end of an allocation is kept free of jobs, to clean up in. */
static inline int64_t pilot_margin_seconds(int64_t seconds)
{
    return seconds < 600 ? seconds / 10 : 60;
}

/* A pilot is known by its slots that are not dynamic. */
#define PILOT_SLOTS "IsPilot =?= true && DynamicSlot =!= true"

static inline int64_t pilot_slot_claims(const struct classad *slot)
{
    return classad_get_int(slot, ATTR("NumDynamicSlots"), 0) +
           text_equal(classad_get_string(slot, ATTR("State"), ""), "Claimed");
}

/* Keeps pilots in flight until one of the signals, which must be blocked, arrives. */
bool fleet_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err);
/* Prints the pilots and the demand, and changes nothing. */
bool fleet_show(const struct pilot_plan *plan, struct error *err);

/* Is one pilot. Standard input has its token on the first line, and then its configuration. */
bool node_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err);
