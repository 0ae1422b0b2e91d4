#include "config/local_universe.h"

#include <fnmatch.h>

#include "base/text.h"
#include "config/knob.h"

static const char *const machine_knobs[] = {
#define KNOB(name, type, fallback, help) #name,
#define KNOB_FAMILY(pattern, type, help) pattern,
#include "config/knobs/execute.def"
#include "config/knobs/limits.def"
#include "config/knobs/probes.def"
#undef KNOB_FAMILY
#undef KNOB
};

/* One partitionable slot, of which each job takes a token share, and whose claims serve one job. */
static const struct {
    const char *name, *value;
} settings[] = {
    {"EXECUTE", "$(LOCAL_UNIV_EXECUTE)"},
    {"NUM_CPUS", "1000000"},
    {"MEMORY", "1000000000"},
    {"MODIFY_REQUEST_EXPR_REQUESTCPUS", "1"},
    {"MODIFY_REQUEST_EXPR_REQUESTMEMORY", "1"},
    {"MODIFY_REQUEST_EXPR_REQUESTDISK", "0"},
    {"MUST_MODIFY_REQUEST_EXPRS", "true"},
    {"CLAIM_WORKLIFE", "0"},
    /* A removed DAG may yet have to run its final node. */
    {"MachineMaxVacateTime", "TARGET.JobUniverse == 7 && TARGET.JobStatus == 3 ? 7 * 24 * 3600 : 600"},
    {"CGROUP_MEMORY_LIMIT_POLICY", "none"},
    {"STARTD_DETECT_GPUS", "false"},
    {"STARTER_NUM_THREADS_ENV_VARS", ""},
    {"JOB_RENICE_INCREMENT", "MY.JobUniverse == 7 ? $(SCHED_UNIV_RENICE_INCREMENT) : 0"},
};

static bool is_for_machines(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(machine_knobs); i++)
        if (fnmatch(machine_knobs[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool local_universe_configure(struct macros *macros, struct error *err)
{
    const struct macro_origin origin = {"<Local universe>", 0};
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(macros, &at));) {
        const struct knob *knob = knob_find(macro->name);
        if (is_for_machines(macro->name) &&
            !macros_set(macros, macro->name, knob ? knob->fallback : "", origin, err))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!macros_set(macros, settings[i].name, settings[i].value, origin, err))
            return false;
    return true;
}
