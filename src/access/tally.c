#include "access/tally.h"

#include "access/job_ad.h"
#include "base/clock.h"
#include "base/job.h"
#include "classad/print.h"

static const struct {
    int64_t code;
    const char *label;
} reasons[] = {
    {HOLD_USER_REQUEST, "UserRequest"},
    {HOLD_JOB_POLICY, "JobPolicy"},
    {HOLD_JOB_POLICY_UNDEFINED, "JobPolicyUndefined"},
    {HOLD_FAILED_TO_CREATE_PROCESS, "FailedToCreateProcess"},
    {HOLD_UNABLE_TO_OPEN_OUTPUT, "UnableToOpenOutput"},
    {HOLD_UNABLE_TO_OPEN_INPUT, "UnableToOpenInput"},
    {HOLD_TRANSFER_OUTPUT_ERROR, "TransferOutputError"},
    {HOLD_TRANSFER_INPUT_ERROR, "TransferInputError"},
    {HOLD_IWD_ERROR, "IwdError"},
    {HOLD_MISSED_DEFERRAL, "MissedDeferredExecutionTime"},
    {HOLD_INVALID_CRON_SETTINGS, "InvalidCronSettings"},
    {HOLD_MACHINE_POLICY, "StartdHeldJob"},
    {HOLD_UNABLE_TO_INIT_USER_LOG, "UnableToInitUserLog"},
    {HOLD_SYSTEM_POLICY, "SystemPolicy"},
    {HOLD_OUT_OF_RESOURCES, "JobOutOfResources"},
    {HOLD_JOB_DURATION_EXCEEDED, "JobDurationExceeded"},
    {HOLD_EXECUTE_DURATION_EXCEEDED, "JobExecuteExceeded"},
    {VACATE_BY_JOB_POLICY, "JobPolicyVacate"},
    {VACATE_BY_SYSTEM_POLICY, "SystemPolicyVacate"},
    {1010, "StartdVacateCommand"},
    {1011, "StartdPreemptExpression"},
    {1013, "StartdShutdown"},
    {1014, "StartdDraining"},
    {1018, "StartdPreemptingClaimRank"},
    {1019, "StartdPreemptingClaimUserPrio"},
    {VACATE_BY_REQUEST, "ScheddVacate"},
    {VACATE_JOB_REMOVED, "JobRemoved"},
};

static const char *label_of(int64_t code)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].code == code)
            return reasons[i].label;
    return "Unspecified";
}

static void count_reason(struct classad *job, attr_id by_reason, int64_t code)
{
    struct error err;
    AUTO_BUFFER struct buffer text = {0};
    classad_print_attr(job, by_reason, CLASSAD_OLD, &text);
    AUTO_EXPR struct expr *before = text.size ? expr_parse(buffer_text(&text), CLASSAD_OLD, &err) : NULL;
    const struct classad *known = before ? expr_as_classad(before) : NULL;
    AUTO_AD struct classad *counts = known ? classad_flat_copy(known) : classad_new(NULL);
    job_ad_increment(counts, attr_of(label_of(code)));

    buffer_truncate(&text, 0);
    classad_print_new(counts, &text);
    (void)classad_set_parsed(job, by_reason, buffer_text(&text), &err);
}

void tally_hold(struct classad *job)
{
    job_ad_increment(job, ATTR("NumHolds"));
    count_reason(job, ATTR("NumHoldsByReason"), classad_get_int(job, ATTR("HoldReasonCode"), 0));
}

void tally_vacate(struct classad *job)
{
    classad_set_int(job, ATTR("LastVacateTime"), clock_wall_seconds());
    job_ad_increment(job, ATTR("NumVacates"));
    count_reason(job, ATTR("NumVacatesByReason"), classad_get_int(job, ATTR("VacateReasonCode"), 0));
}
