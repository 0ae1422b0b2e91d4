#include "dagman/reports/run.h"

#include "eventlog/event.h"

static const char *status_event_name(enum job_status before, enum job_status now)
{
    switch (now) {
    case JOB_IDLE:
        return before == JOB_HELD ? "JOB_RELEASED" : "JOB_EVICTED";
    case JOB_RUNNING:
        return before == JOB_SUSPENDED             ? "JOB_UNSUSPENDED"
               : before == JOB_TRANSFERRING_OUTPUT ? NULL
                                                   : "EXECUTE";
    case JOB_HELD:
        return "JOB_HELD";
    case JOB_SUSPENDED:
        return "JOB_SUSPENDED";
    default:
        return NULL;
    }
}

const char *step_event_name(const struct step *step)
{
    switch (step->kind) {
    case STEP_JOB_SUBMITTED:
        return "SUBMIT";
    case STEP_JOB_STATUS:
        return status_event_name(step->status_before, (enum job_status)step->value);
    case STEP_JOB_ENDED:
        return step->value == RETURN_REMOVED ? "JOB_ABORTED" : "JOB_TERMINATED";
    case STEP_SCRIPT_ENDED:
        if (step->script == SCRIPT_POST)
            return "POST_SCRIPT_TERMINATED";
        return NULL;
    default:
        return NULL;
    }
}

struct job_id step_job(const struct dag_progress *progress, const struct step *step)
{
    int32_t cluster = progress->nodes[step->node].cluster;
    bool is_of_job =
        step->kind == STEP_JOB_SUBMITTED || step->kind == STEP_JOB_STATUS || step->kind == STEP_JOB_ENDED;
    return cluster > 0 ? (struct job_id){cluster, is_of_job ? step->proc : 0} : NO_JOB;
}
