#include "config/defaults.h"

#include "base/version.h"
#include "config/knob.h"

#define SUBSYSTEM_IS(name) "$EVAL(\"$(SUBSYSTEM)\" == \"" name "\")"

/* Names that HTCondor defines and sites' files rely on, though no daemon of ours reads them as knobs. */
static const struct {
    const char *name, *value;
} stock[] = {
    {"MINUTE", "60"},
    {"HOUR", "3600"},
    {"StateTimer", "(time() - EnteredCurrentState)"},
    {"ActivityTimer", "(time() - EnteredCurrentActivity)"},
    {"BackgroundLoad", "0.3"},
    {"HighLoad", "0.5"},
    {"StartIdleTime", "15 * $(MINUTE)"},
    {"ContinueIdleTime", "5 * $(MINUTE)"},
    {"MaxSuspendTime", "10 * $(MINUTE)"},
    {"MaxVacateTime", "10 * $(MINUTE)"},
    {"SmallJob", "(TARGET.ImageSize < (15 * 1024))"},
    {"STANDARD", "1"},
    {"VANILLA", "5"},
    {"MPI", "8"},
    {"VM", "13"},
    {"IsStandard", "(TARGET.JobUniverse == $(STANDARD))"},
    {"IsVanilla", "(TARGET.JobUniverse == $(VANILLA))"},
    {"IsMPI", "(TARGET.JobUniverse == $(MPI))"},
    {"IsVM", "(TARGET.JobUniverse == $(VM))"},

    /* For files that build on a default, as "PREEMPT = $(PREEMPT) || ..." does. A row in knobs/ wins. */
    {"COLLECTOR_PORT", "9618"},
    {"UPDATE_INTERVAL", "300"},
    {"POLLING_INTERVAL", "5"},
    {"SCHEDD_INTERVAL", "300"},

    {"IsMaster", SUBSYSTEM_IS("MASTER")},
    {"IsCollector", SUBSYSTEM_IS("COLLECTOR")},
    {"IsNegotiator", SUBSYSTEM_IS("NEGOTIATOR")},
    {"IsSchedd", SUBSYSTEM_IS("SCHEDD")},
    {"IsShadow", SUBSYSTEM_IS("SHADOW")},
    {"IsStartd", SUBSYSTEM_IS("STARTD")},
    {"IsStarter", SUBSYSTEM_IS("STARTER")},
    {"IsSubmit", SUBSYSTEM_IS("SUBMIT")},
    {"IsTool", SUBSYSTEM_IS("TOOL")},
    {"IsWindows", "false"},

    {"CONDOR_VERSION", CONDOR_VERSION},
    {"OPSYS", "LINUX"},
    {"OPSYSLEGACY", "LINUX"},
    {"OPSYSSHORTNAME", "$(OPSYSNAME)"},
    {"OPSYSANDVER", "$(OPSYSNAME)$(OPSYSMAJORVER)"},
    {"OPSYS_AND_VER", "$(OPSYSANDVER)"},
    {"OPSYS_VER", "$(OPSYSVER)"},
    {"SBIN", "$(BIN)"},
    {"LIBEXEC", "$(BIN)"},
    {"LIB", "$(RELEASE_DIR)/lib"},
    {"ETC", "$(LOCAL_DIR)"},
    {"LOCK", "$(LOG)"},
};

const char *default_value(const char *name)
{
    const struct knob *knob = knob_find(name);
    if (knob)
        return knob->fallback;
    for (size_t i = 0; i < COUNT_OF(stock); i++)
        if (text_equal_nocase(stock[i].name, name))
            return stock[i].value;
    return NULL;
}

void default_names(struct strings *names)
{
    for (enum knob_id id = 0; id < KNOB_COUNT; id++)
        strings_add(names, knob_get(id)->name);
    for (size_t i = 0; i < COUNT_OF(stock); i++)
        strings_add(names, stock[i].name);
}

const char *default_to_build_on(const char *name)
{
    static const char *const lifted[][2] = {{"MAX_JOBS_PER_OWNER", "100000"},
                                            {"MAX_JOBS_PER_SUBMISSION", "20000"},
                                            {"MAX_JOBS_RUNNING", "10000"}};
    for (size_t i = 0; i < COUNT_OF(lifted); i++)
        if (text_equal_nocase(lifted[i][0], name))
            return lifted[i][1];
    return NULL;
}
