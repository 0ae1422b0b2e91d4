#include "execute/slots/slot_job.h"

#include <stdio.h>

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/jobs/job_site.h"
#include "execute/slots/retirement.h"

static void copy_job_attributes(const struct run *run)
{
    struct slot *slot = run->claim->slot;
    VEC_FOREACH (attr, &slot->execute->site->published)
        classad_copy_attr(slot->ad, *attr, run->ad, *attr);
}

void slot_job_publish_rank(struct slot *slot, const struct classad *job)
{
    struct value rank = eval_attr(slot->execute->evaluator, ATTR("Rank"), slot->ad, job);
    classad_set_real(slot->ad, ATTR("CurrentRank"), value_to_real(rank, 0));
}

/* A time that runs is published as an expression, so that the manager's copy never grows stale. */
static void publish_seconds(struct slot *slot, attr_id attr, int64_t seconds, int direction)
{
    if (llabs(classad_get_int(slot->ad, attr, -2) - seconds) <= (direction != 0) &&
        classad_is_literal(slot->ad, attr) == !direction)
        return;
    long long zero_at = clock_wall_seconds() - direction * seconds;
    AUTO_FREE char *text = direction > 0   ? xasprintf("time() - %lld", zero_at)
                           : direction < 0 ? xasprintf("max({0, %lld - time()})", zero_at)
                                           : xasprintf("%lld", (long long)seconds);
    (void)classad_set_parsed(slot->ad, attr, text, &(struct error){0});
    advert_at_leisure(slot);
}

void slot_job_publish_times(const struct run *run)
{
    struct slot *slot = run->claim->slot;
    int64_t age = (clock_steady_ms() - run->began_at) / 1000, unsuspended = run_unsuspended_ms(run) / 1000;
    int64_t left = retirement_seconds_left(run->claim);
    bool is_running = !run->suspended_at;
    publish_seconds(slot, ATTR("RetirementTimeRemaining"), left, left && is_running ? -1 : 0);
    if (!age)
        return;
    publish_seconds(slot, ATTR("TotalJobRunTime"), unsuspended, is_running);
    if (!is_running || run->suspended_ms)
        publish_seconds(slot, ATTR("TotalJobSuspendTime"), age - unsuspended, !is_running);
}

void slot_job_publish(const struct run *run)
{
    struct classad *ad = run->claim->slot->ad;
    char id[32];
    (void)snprintf(id, sizeof id, JOB_ID_FORMAT, JOB_ID_ARGS(run->job));
    classad_set_string(ad, ATTR("JobId"), id);
    classad_set_int(ad, ATTR("JobStart"), clock_wall_seconds() - (clock_steady_ms() - run->began_at) / 1000);
    classad_copy_attr(ad, ATTR("RemoteOwner"), run->ad, ATTR("User"));
    classad_copy_attr(ad, ATTR("RemoteUser"), run->ad, ATTR("User"));
    if (classad_has(run->ad, ATTR("AccountingGroup")))
        classad_set_string(ad, ATTR("AccountingGroup"), run->claim->submitter);
    slot_job_publish_rank(run->claim->slot, run->ad);
    classad_set_int(ad, ATTR("RetirementTimeRemaining"), retirement_seconds_left(run->claim));
    copy_job_attributes(run);
    advert_soon(run->claim->slot);
}

/* Neither is rounded here: a machine compares sizes with limits, which a rounded one would pass too soon. */
static void set_size(struct classad *ad, attr_id plain, attr_id raw, int64_t kilobytes)
{
    classad_set_int(ad, plain, kilobytes);
    classad_set_int(ad, raw, kilobytes);
}

void slot_job_publish_usage(struct run *run)
{
    const struct usage *usage = &run->usage;
    if (!usage->resident_kb)
        return;
    set_size(run->ad, ATTR("ResidentSetSize"), ATTR("ResidentSetSize_RAW"), usage->resident_kb);
    classad_set_int(run->ad, ATTR("MemoryUsage"), (usage->resident_kb + 1023) / 1024);
    set_size(run->ad, ATTR("ImageSize"), ATTR("ImageSize_RAW"), usage->image_kb);
    if (usage->disk_kb)
        set_size(run->ad, ATTR("DiskUsage"), ATTR("DiskUsage_RAW"), usage->disk_kb);
    classad_set_int(run->ad, ATTR("ScratchDirFileCount"), usage->file_count);
    classad_set_real(run->ad, ATTR("CpusUsage"),
                     (double)(usage->user_cpu_us + usage->system_cpu_us) / 1e3 /
                         (double)MAX(run_running_ms(run), 1));
    copy_job_attributes(run);
    advert_at_leisure(run->claim->slot);
}

void slot_job_clear(struct slot *slot)
{
    classad_delete(slot->ad, ATTR("JobId"));
    classad_delete(slot->ad, ATTR("JobStart"));
    classad_delete(slot->ad, ATTR("TotalJobRunTime"));
    classad_delete(slot->ad, ATTR("TotalJobSuspendTime"));
    classad_set_int(slot->ad, ATTR("RetirementTimeRemaining"), 0);
    VEC_FOREACH (attr, &slot->execute->site->published)
        classad_delete(slot->ad, *attr);
}
