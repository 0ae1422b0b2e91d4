#include "execute/monitor.h"

#include <math.h>
#include <sys/statvfs.h>

#include "execute/run.h"
#include "service/alarm.h"
#include "service/workers.h"

enum {
    INTERVAL_MS = 2000,
    /* Smaller changes of free space are not worth the manager's time. */
    DISK_DIVISOR = 1000,
    LARGEST_DISK_STEP_KB = 16 * 1024
};

static const double load_step = 0.05;

struct monitor {
    struct task task;
    struct execute *execute;
    char *execute_dir;
    struct workers *workers;
    struct alarm *alarm;
    struct sample sample;
};

bool sample_take(const char *execute_dir, struct sample *sample, struct error *err)
{
    struct statvfs disk;
    *sample = (struct sample){0};
    (void)getloadavg(&sample->load, 1);
    if (statvfs(execute_dir, &disk) < 0)
        return error_from_errno(err, "cannot examine EXECUTE, '%s'", execute_dir);
    sample->size_kb = (int64_t)(disk.f_blocks * disk.f_frsize / 1024);
    sample->free_kb = (int64_t)(disk.f_bavail * disk.f_frsize / 1024);
    return true;
}

int64_t disk_for_slots(const struct config *config, int64_t free_kb)
{
    int64_t kb = MAX(free_kb - 1024 * config_int(config, KNOB_RESERVED_DISK), 0);
    int64_t ceiling = config_int(config, KNOB_DISK);
    return ceiling ? MIN(kb, ceiling) : kb;
}

static int64_t disk_used_in(const struct slot *slot)
{
    int64_t kb = slot->claim && run_is_active(slot->claim->run) ? slot->claim->run->usage.disk_kb : 0;
    CHILDREN_FOREACH (child, slot)
        kb += disk_used_in(child);
    return kb;
}

/* What jobs have written is already charged to their slots. */
static bool publish_disk(struct execute *execute, int64_t free_kb)
{
    VEC_FOREACH (slot, &execute->slots)
        free_kb += disk_used_in(*slot);
    int64_t total = disk_for_slots(execute->service->config, free_kb);
    int64_t published = classad_get_int(execute->ad, ATTR("TotalDisk"), 0);
    if (llabs(total - published) <= MIN(total / DISK_DIVISOR, LARGEST_DISK_STEP_KB))
        return false;
    classad_set_int(execute->ad, ATTR("TotalDisk"), total);
    VEC_FOREACH (slot, &execute->slots)
        slot_set_capacity(*slot, RESOURCE_DISK, (int64_t)((double)total * (*slot)->disk_share));
    return true;
}

static bool publish_load(struct execute *execute, double load)
{
    if (fabs(load - classad_get_real(execute->ad, ATTR("TotalLoadAvg"), -1)) < load_step)
        return false;
    classad_set_real(execute->ad, ATTR("TotalLoadAvg"), round(load * 100) / 100);
    classad_copy_attr(execute->ad, ATTR("LoadAvg"), execute->ad, ATTR("TotalLoadAvg"));
    return true;
}

static void publish(struct task *task)
{
    struct monitor *monitor = (struct monitor *)task;
    struct execute *execute = monitor->execute;
    classad_set_int(execute->ad, ATTR("DetectedDisk"), monitor->sample.size_kb);
    bool has_changed = publish_disk(execute, monitor->sample.free_kb);
    if (publish_load(execute, monitor->sample.load) || has_changed)
        slots_settle_all(execute);
    alarm_within(monitor->alarm, INTERVAL_MS);
}

static void measure(struct task *task)
{
    struct monitor *monitor = (struct monitor *)task;
    struct error err;
    (void)sample_take(monitor->execute_dir, &monitor->sample, &err);
}

static void start_measuring(void *context)
{
    struct monitor *monitor = context;
    workers_start(monitor->workers, &monitor->task);
}

struct monitor *monitor_new(struct execute *execute, const struct sample *first)
{
    struct monitor *monitor = NEW(struct monitor);
    *monitor = (struct monitor){.task = {.run = measure, .done = publish},
                                .execute = execute,
                                .execute_dir = xstrdup(config_string(execute->service->config, KNOB_EXECUTE)),
                                .workers = workers_new(execute->service->loop),
                                .sample = *first};
    monitor->alarm = alarm_new(execute->service->loop, start_measuring, monitor);
    publish(&monitor->task);
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    workers_free(monitor->workers);
    alarm_free(monitor->alarm);
    free(monitor->execute_dir);
    free(monitor);
}
