#include "execute/machine/disk_guard.h"

#include "base/clock.h"
#include "execute/jobs/keepers.h"
#include "execute/machine/space.h"

enum {
    /* Unless HEALTH_MIN_FREE_DISK says otherwise, a disk is full when less than this much of it is free. */
    FULL_DIVISOR = 100,
    LEAST_FULL_KB = 1024,
    MOST_FULL_KB = 128 * 1024,
    REOPEN_FACTOR = 2,
    REOPEN_MS = 2000,
    /* How long the slots stay closed before that counts as sickness: while sandboxes are measured, and while
     * that of a held job is removed. */
    INQUIRY_MS = 1500,
    REMOVAL_MS = 10000,
    /* Space that others took is forgotten over about this many samples. */
    MEMORY_SAMPLES = 60
};

struct disk_guard {
    struct execute *execute;
    int64_t free_kb, full_kb;
    int64_t recent_kb; /* the most that was lately free or the jobs' */
    bool is_full;
    int64_t patient_until, roomy_since;
};

struct disk_guard *disk_guard_new(struct execute *execute)
{
    struct disk_guard *guard = NEW(struct disk_guard);
    guard->execute = execute;
    return guard;
}

void disk_guard_free(struct disk_guard *guard)
{
    free(guard);
}

/* A static slot's Disk is a share of what is free, which says nothing of what its job needs. */
static int64_t allowed_kb(const struct run *run)
{
    const struct slot *slot = run->claim->slot;
    return slot->parent ? slot->free[RESOURCE_DISK].amount : classad_get_int(run->ad, ATTR("RequestDisk"), 0);
}

static char *hold_reason(const struct run *run, int64_t kb)
{
    return xasprintf(
        "The job filled the disk of %s: it wrote %lld MiB, and request_disk allowed %lld MiB. Raise "
        "request_disk, or write less",
        run->claim->slot->name, (long long)(kb / 1024), (long long)(allowed_kb(run) / 1024));
}

char *disk_guard_blame(const struct disk_guard *guard, const struct run *run, int64_t free_kb)
{
    int64_t kb = run->usage.disk_kb, excess = kb - allowed_kb(run);
    bool is_full = guard->is_full || (free_kb >= 0 && free_kb < guard->full_kb);
    int64_t taken_by_others_kb = guard->recent_kb - space_used_by_jobs(run->claim->slot->execute);
    return is_full && excess >= MAX(REOPEN_FACTOR * guard->full_kb, taken_by_others_kb) ? hold_reason(run, kb)
                                                                                        : NULL;
}

static int64_t excess_kb(const struct run *run)
{
    return run && run->phase == RUN_EXECUTING ? run->usage.disk_now_kb - allowed_kb(run) : 0;
}

/* The job that is furthest over its request, if that explains the loss better than anything outside the jobs.
 */
static struct run *find_culprit(const struct disk_guard *guard, int64_t taken_by_others_kb)
{
    struct run *worst = NULL;
    const struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&guard->execute->claims, &at));)
        if (excess_kb(claim->run) > excess_kb(worst))
            worst = claim->run;
    return excess_kb(worst) >= MAX(REOPEN_FACTOR * guard->full_kb, taken_by_others_kb) ? worst : NULL;
}

static void measure_now(struct claim *claim)
{
    if (run_is_active(claim->run))
        keeper_order(claim->keeper, &(struct order){.type = ORDER_MEASURE});
}

static void look_for_culprit(struct disk_guard *guard, int64_t taken_by_others_kb, int64_t now)
{
    struct run *run = find_culprit(guard, taken_by_others_kb);
    if (!run || run->stop == RUN_KILLING)
        return;
    AUTO_FREE char *reason = hold_reason(run, run->usage.disk_now_kb);
    guard->patient_until = now + REMOVAL_MS;
    run_stop(run, &(struct stop_request){.mode = STOP_FAST,
                                         .holds = true,
                                         .code = HOLD_OUT_OF_RESOURCES,
                                         .subcode = HOLD_SUBCODE_DISK,
                                         .reason = reason});
}

static void publish(const struct disk_guard *guard, const struct sample *sample, int64_t now)
{
    struct execute *execute = guard->execute;
    bool was_sick = execute->health.reasons[HEALTH_DISK_FULL];
    bool is_sick = guard->is_full && (was_sick || (now >= guard->patient_until && !guard->roomy_since));
    if (is_sick && !was_sick) {
        AUTO_FREE char *reason = xasprintf(
            "the disk at EXECUTE (%s) is out of %s; the machine reopens at %lld MiB free",
            config_string(execute->service->config, KNOB_EXECUTE), sample->lacks_inodes ? "inodes" : "space",
            (long long)(REOPEN_FACTOR * guard->full_kb / 1024));
        health_set(execute, HEALTH_DISK_FULL, reason);
    } else if (!is_sick) {
        health_set(execute, HEALTH_DISK_FULL, NULL);
    }
    health_set(execute, HEALTH_DISK_BEING_FREED,
               guard->is_full && !is_sick ? "the disk is full, and a job may be the cause" : NULL);
}

void disk_guard_review(struct disk_guard *guard, const struct sample *sample)
{
    if (*sample->fault.text)
        return;
    struct execute *execute = guard->execute;
    int64_t now = clock_steady_ms(), available_kb = sample->free_kb + space_used_by_jobs(execute);
    guard->free_kb = sample->lacks_inodes ? 0 : sample->free_kb;
    guard->full_kb = 1024 * config_int(execute->service->config, KNOB_HEALTH_MIN_FREE_DISK)
                         ?: MAX(MIN(sample->size_kb / FULL_DIVISOR, MOST_FULL_KB), LEAST_FULL_KB);
    guard->recent_kb =
        MAX(available_kb, guard->recent_kb - (guard->recent_kb - available_kb) / MEMORY_SAMPLES);
    guard->roomy_since = guard->free_kb < REOPEN_FACTOR * guard->full_kb ? 0 : guard->roomy_since ?: now;

    if (!guard->is_full && guard->free_kb < guard->full_kb) {
        guard->is_full = true;
        guard->patient_until = MAP_COUNT(&execute->claims) ? now + INQUIRY_MS : now;
        claims_visit(execute, measure_now);
    } else if (guard->roomy_since &&
               (now - guard->roomy_since >= REOPEN_MS || !execute->health.reasons[HEALTH_DISK_FULL])) {
        guard->is_full = false;
    }
    if (guard->free_kb < guard->full_kb)
        look_for_culprit(guard, guard->recent_kb - available_kb, now);
    publish(guard, sample, now);
}
