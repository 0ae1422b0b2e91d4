#include "access/tally.h"

#include <ctype.h>
#include <stdio.h>

#include "access/job_ad.h"
#include "base/clock.h"
#include "base/job.h"
#include "base/text.h"
#include "classad/print.h"
#include "protocol/terms.h"
#include "transfer/volumes.h"

enum {
    MOST_STATISTICS = 64,
    LONGEST_PROTOCOL = 32
};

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
    {HOLD_INVALID_DOCKER_IMAGE, "InvalidDockerImage"},
    {HOLD_SINGULARITY_FAILED, "SingularityTestFailed"},
    {HOLD_JOB_DURATION_EXCEEDED, "JobDurationExceeded"},
    {HOLD_EXECUTE_DURATION_EXCEEDED, "JobExecuteExceeded"},
    {VACATE_BY_JOB_POLICY, "JobPolicyVacate"},
    {VACATE_BY_SYSTEM_POLICY, "SystemPolicyVacate"},
    {VACATE_SLOT_BY_REQUEST, "StartdVacateCommand"},
    {VACATE_BY_MACHINE_POLICY, "StartdPreemptExpression"},
    {VACATE_FOR_SHUTDOWN, "StartdShutdown"},
    {VACATE_FOR_DRAIN, "StartdDraining"},
    {VACATE_FOR_RANK, "StartdPreemptingClaimRank"},
    {VACATE_FOR_PRIORITY, "StartdPreemptingClaimUserPrio"},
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

/* A copy of the ad that the attribute holds, or an empty one. */
static struct classad *nested_copy(const struct classad *job, attr_id attr)
{
    struct error err;
    AUTO_BUFFER struct buffer text = {0};
    classad_print_attr(job, attr, CLASSAD_OLD, &text);
    AUTO_EXPR struct expr *before = text.size ? expr_parse(buffer_text(&text), CLASSAD_OLD, &err) : NULL;
    const struct classad *known = before ? expr_as_classad(before) : NULL;
    return known ? classad_flat_copy(known) : classad_new(NULL);
}

static void nested_set(struct classad *job, attr_id attr, const struct classad *nested)
{
    struct error err;
    AUTO_BUFFER struct buffer text = {0};
    classad_print_new(nested, &text);
    (void)classad_set_parsed(job, attr, buffer_text(&text), &err);
}

static void add_one(struct classad *ad, attr_id counts_attr, attr_id label)
{
    AUTO_AD struct classad *counts = nested_copy(ad, counts_attr);
    job_ad_increment(counts, label);
    nested_set(ad, counts_attr, counts);
}

/* A million jobs may be held at once, so all share the expression of a first count. */
static void count_reason(const struct access *access, struct classad *job, attr_id by_reason, int64_t code)
{
    struct classad *first_counts = access->first_counts; /* by label */
    attr_id label = attr_of(label_of(code));
    if (classad_has(job, by_reason)) {
        add_one(job, by_reason, label);
        return;
    }
    if (!classad_has(first_counts, label))
        add_one(first_counts, label, label);
    classad_copy_attr(job, by_reason, first_counts, label);
}

void tally_hold(const struct access *access, struct classad *job)
{
    job_ad_increment(job, ATTR("NumHolds"));
    count_reason(access, job, ATTR("NumHoldsByReason"), classad_get_int(job, ATTR("HoldReasonCode"), 0));
}

void tally_vacate(const struct access *access, struct classad *job)
{
    classad_set_int(job, ATTR("LastVacateTime"), clock_wall_seconds());
    job_ad_increment(job, ATTR("NumVacates"));
    count_reason(access, job, ATTR("NumVacatesByReason"), classad_get_int(job, ATTR("VacateReasonCode"), 0));
}

static void set_flag(struct classad *job, attr_id attr, bool is_set)
{
    if (is_set)
        classad_set_bool(job, attr, true);
    else
        classad_inherit(job, attr);
}

void tally_transferring(struct classad *job, uint64_t stages)
{
    set_flag(job, ATTR("TransferringInput"),
             stages & STAGE_INPUT_STARTED && !(stages & STAGE_INPUT_FINISHED));
    set_flag(job, ATTR("TransferringOutput"),
             stages & STAGE_OUTPUT_STARTED && !(stages & STAGE_OUTPUT_FINISHED));
    if (!stages)
        set_flag(job, ATTR("TransferQueued"), false);
}

static attr_id statistic(const char *protocol, const char *what)
{
    return attr_printf("%c%s%s", toupper((unsigned char)*protocol), protocol + 1, what);
}

/* What the cache supplied comes from the access point too. */
static attr_id scheme_of(const char *protocol)
{
    char name[LONGEST_PROTOCOL + 1] = "";
    for (size_t i = 0; protocol[i]; i++)
        name[i] = (char)toupper((unsigned char)protocol[i]);
    return text_equal(name, "CACHE") ? ATTR("CEDAR") : attr_of(name);
}

void tally_volumes(struct classad *job, bool is_output, struct bytes volumes)
{
    if (!volumes.size)
        return;
    attr_id attr = is_output ? ATTR("TransferOutputStats") : ATTR("TransferInputStats"), known = 0;
    AUTO_AD struct classad *stats = nested_copy(job, attr);
    AUTO_AD struct classad *counts = is_output ? NULL : classad_new(NULL);
    for (size_t at = 0; (known = classad_next(stats, &at));)
        if (strstr(attr_name(known), "LastRun"))
            classad_set_int(stats, known, 0);
    struct volume volume;
    for (struct unpacker in = unpacker_of(volumes);
         volumes_next(&in, &volume) && classad_own_count(stats) < MOST_STATISTICS;) {
        if (!text_is_name(volume.protocol) || strlen(volume.protocol) > LONGEST_PROTOCOL)
            continue;
        classad_set_int(stats, statistic(volume.protocol, "FilesCountLastRun"), volume.files);
        classad_set_int(stats, statistic(volume.protocol, "SizeBytesLastRun"), volume.bytes);
        job_ad_add_int(stats, statistic(volume.protocol, "FilesCountTotal"), volume.files);
        job_ad_add_int(stats, statistic(volume.protocol, "SizeBytesTotal"), volume.bytes);
        if (counts)
            job_ad_add_int(counts, scheme_of(volume.protocol), volume.files);
    }
    if (counts)
        nested_set(job, ATTR("TransferInputFileCounts"), counts);
    nested_set(job, attr, stats);
}
