/* cron_spec.h: a probe, as the STARTD_CRON_<name>_* knobs describe it. */
#pragma once

#include "config/config.h"
#include "execute/cron/cron_process.h"

enum cron_mode {
    CRON_PERIODIC,
    CRON_WAIT_FOR_EXIT,
    CRON_ONE_SHOT,
    CRON_ON_DEMAND
};

struct cron_metric {
    char *name;
    bool is_peak; /* rather than a sum */
};

struct cron_spec {
    char *name, *prefix;
    struct buffer source; /* its settings as text, to tell whether they have changed */
    struct cron_command command;
    enum cron_mode mode;
    int64_t period_ms, max_age_ms;
    bool has_own_max_age, kills, wants_hangup, reruns;
    double load;
    struct expr *condition; /* may be NULL */
    VEC(int64_t) slots;     /* empty for all */
    VEC(struct cron_metric) metrics;
};

/* Zero it first. The name, prefix and source are set also on failure; release it also then. */
bool cron_spec_read(struct cron_spec *spec, const struct config *config, const char *name, struct error *err);
void cron_spec_release(struct cron_spec *spec);
