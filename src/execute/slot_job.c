#include "execute/slot_job.h"

#include <stdio.h>

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/job_site.h"

static void copy_job_attributes(const struct run *run)
{
    struct slot *slot = run->claim->slot;
    VEC_FOREACH (attr, &slot->execute->site->published)
        classad_copy_attr(slot->ad, *attr, run->ad, *attr);
    advert_soon(slot);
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
    copy_job_attributes(run);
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
    classad_set_real(run->ad, ATTR("CpusUsage"),
                     (double)(usage->user_cpu_us + usage->system_cpu_us) / 1e3 /
                         (double)MAX(run_running_ms(run), 1));
    copy_job_attributes(run);
}

void slot_job_clear(struct slot *slot)
{
    classad_delete(slot->ad, ATTR("JobId"));
    classad_delete(slot->ad, ATTR("JobStart"));
    VEC_FOREACH (attr, &slot->execute->site->published)
        classad_delete(slot->ad, *attr);
}
