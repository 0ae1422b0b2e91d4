#include "execute/machine/space.h"

enum {
    /* Smaller changes of free space are not worth the manager's time. */
    DISK_DIVISOR = 1000,
    LARGEST_DISK_STEP_KB = 4096
};

int64_t space_for_slots(const struct config *config, int64_t kb)
{
    int64_t ceiling = config_int(config, KNOB_DISK);
    kb = MAX(kb - 1024 * config_int(config, KNOB_RESERVED_DISK), 0);
    return ceiling ? MIN(kb, ceiling) : kb;
}

static int64_t used_by_job_in(const struct slot *slot)
{
    const struct run *run = slot->claim ? slot->claim->run : NULL;
    return run_is_active(run) ? MAX(run->usage.disk_now_kb, run->input_bytes / 1024 * !run->usage.disk_now_kb)
                              : 0;
}

int64_t space_used_by_jobs(struct execute *execute)
{
    int64_t kb = 0;
    VEC_FOREACH (slot, &execute->slots) {
        kb += used_by_job_in(*slot);
        CHILDREN_FOREACH (child, *slot)
            kb += used_by_job_in(child);
    }
    return kb;
}

/* What jobs have written is charged to their slots, and so counts as the slots' own. What they write beyond
 * their slots is not there for others. */
static bool publish_disk(struct execute *execute, int64_t kb)
{
    int64_t total = space_for_slots(execute->service->config, kb);
    bool has_changed = false;
    VEC_FOREACH (each, &execute->slots) {
        struct slot *slot = *each;
        int64_t capacity = (int64_t)((double)total * slot->disk_share);
        CHILDREN_FOREACH (child, slot)
            capacity -= MAX(used_by_job_in(child) - child->free[RESOURCE_DISK].amount, 0);
        capacity = MAX(capacity, 0);
        if (llabs(capacity - slot->capacity[RESOURCE_DISK]) >
            MIN(capacity / DISK_DIVISOR, LARGEST_DISK_STEP_KB)) {
            slot_set_capacity(slot, RESOURCE_DISK, capacity);
            has_changed = true;
        }
    }
    if (has_changed)
        classad_set_int(execute->ad, ATTR("TotalDisk"), total);
    return has_changed;
}

static int64_t unclaimed_memory(const struct slot *slot)
{
    return slot->claim ? 0 : MAX(slot->free[RESOURCE_MEMORY].amount + slot->withheld_memory, 0);
}

/* Memory is never taken from a running job: the slots that have some free give it up in proportion. */
static bool withhold_memory(struct execute *execute, int64_t mb)
{
    int64_t unclaimed = 0;
    VEC_FOREACH (slot, &execute->slots) {
        unclaimed += unclaimed_memory(*slot);
        mb -= (*slot)->claim ? (*slot)->withheld_memory : 0;
    }
    mb = MAX(MIN(mb, unclaimed), 0);
    bool has_changed = false;
    VEC_FOREACH (each, &execute->slots) {
        struct slot *slot = *each;
        int64_t own = unclaimed_memory(slot);
        int64_t part = own ? (int64_t)((double)mb * (double)own / (double)unclaimed) : 0;
        mb -= part;
        unclaimed -= own;
        if (slot->claim || part == slot->withheld_memory)
            continue;
        slot_set_capacity(slot, RESOURCE_MEMORY,
                          slot->capacity[RESOURCE_MEMORY] + slot->withheld_memory - part);
        slot->withheld_memory = part;
        has_changed = true;
    }
    return has_changed;
}

bool space_publish(struct execute *execute, const struct sample *sample)
{
    int64_t jobs_kb = space_used_by_jobs(execute);
    int64_t stray_mb = sample->is_in_ram ? (sample->used_kb - jobs_kb) / 1024 : 0;
    bool has_changed = classad_get_int(execute->ad, ATTR("ExecuteDirInRam"), -1) != sample->is_in_ram;
    classad_set_bool(execute->ad, ATTR("ExecuteDirInRam"), sample->is_in_ram);
    classad_set_int(execute->ad, ATTR("DetectedDisk"), sample->size_kb);
    has_changed |= publish_disk(execute, sample->free_kb + jobs_kb);
    return withhold_memory(execute, stray_mb - config_int(execute->service->config, KNOB_RESERVED_MEMORY)) ||
           has_changed;
}
