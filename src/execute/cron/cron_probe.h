/* cron_probe.h: a probe and its latest figures, as the cron_*.c files share them. */
#pragma once

#include "execute/cron/cron_output.h"
#include "execute/cron/cron_spec.h"
#include "execute/slots/slots.h"

/* One of a probe's ads. */
struct reading {
    char *tag;
    struct classad *ad;
    int64_t given_at;
    bool is_of_this_run;
};

struct probe {
    struct cron *cron;
    struct cron_spec spec;

    struct cron_process *process; /* NULL between runs */
    struct cron_output output;
    bool has_printed; /* in this run */
    /* On the steady clock; 0 is never. */
    int64_t due_at, stale_at, awaited_until;

    VEC(struct reading) readings; /* kept while they are stale, for their names */
    bool has_answered, is_stale;
    char *problem; /* NULL if its last run went well */
};

struct cron {
    struct execute *execute;
    VEC(struct probe *) probes;
    struct alarm *review, *publish;
    struct event *child_ended;
    int64_t published_at;
};

/* Whether the probe's ad is meant for that slot. */
bool probe_selects(const struct probe *probe, const struct classad *reading, const struct slot *slot);
/* Charges a monitor's ad, which covers the time from "since", to the jobs that it selects. */
void probe_meter(const struct probe *probe, const struct classad *reading, int64_t since);
