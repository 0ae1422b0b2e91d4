/* policy.h: what the job's own expressions and the site's say should happen to it. This only decides. */
#pragma once

#include "base/job.h"
#include "classad/eval.h"
#include "config/config.h"

enum verdict_action {
    VERDICT_NONE,
    VERDICT_HOLD,
    VERDICT_RELEASE,
    VERDICT_REMOVE,
    VERDICT_VACATE,
    VERDICT_REQUEUE
};

struct verdict {
    enum verdict_action action;
    const char *reason;              /* borrowed until the policy's next decision */
    int64_t hold_code, hold_subcode; /* or the VacateReasonCode */
    bool leaves;                     /* the job is finished, and need not stay in the queue */
    bool rests;                      /* the job is idle, and must not start before the deadline */
    bool reads_clock;                /* the same job may get another verdict later */
    int64_t deadline;                /* or will at this time on the wall clock; 0 if never */
};

/* Keeps the earlier one. */
void verdict_add_deadline(struct verdict *verdict, int64_t deadline);

struct policy;

/* Keeps nothing of the configuration's. */
struct policy *policy_new(const struct config *config);
void policy_free(struct policy *policy);

struct verdict policy_periodic(struct policy *policy, const struct classad *job, enum job_status status,
                               int64_t now);
/* For a job that has ended by itself. VERDICT_NONE means that it is complete. */
struct verdict policy_on_exit(struct policy *policy, const struct classad *job);
