#include "execute/machine/monitor.h"

#include "base/clock.h"
#include "execute/machine/disk_guard.h"
#include "execute/machine/load.h"
#include "execute/machine/space.h"
#include "execute/slots/slots.h"
#include "service/alarm.h"
#include "service/workers.h"

enum {
    INTERVAL_MS = 1000,
    THOROUGH_INTERVAL_MS = 5000,
    HUNG_MS = 30000
};

/* A thread that hangs on the disk keeps all of this, for good. */
struct monitor {
    struct task task;
    struct execute *execute;
    struct workers *workers;
    struct alarm *next, *hung;
    struct sample_request request;
    struct sample sample;
    int64_t thorough_at;
};

static bool publish_idle_time(struct classad *ad, attr_id idle, attr_id used, int64_t used_at)
{
    if (classad_get_int(ad, used, 0) == used_at)
        return false;
    classad_set_int(ad, used, used_at);
    AUTO_FREE char *text = xasprintf("max({0, time() - %lld})", (long long)used_at);
    return classad_set_parsed(ad, idle, text, &(struct error){0});
}

static bool publish_clock(struct classad *ad)
{
    struct tm now;
    (void)localtime_r(&(time_t){time(NULL)}, &now);
    int minute = 60 * now.tm_hour + now.tm_min;
    bool has_changed = classad_get_int(ad, ATTR("ClockMin"), -1) != minute;
    classad_set_int(ad, ATTR("ClockMin"), minute);
    classad_set_int(ad, ATTR("ClockDay"), now.tm_wday);
    return has_changed;
}

static void publish(struct task *task)
{
    struct monitor *monitor = (struct monitor *)task;
    struct execute *execute = monitor->execute;
    const struct sample *sample = &monitor->sample;
    struct classad *ad = execute->ad;
    alarm_cancel(monitor->hung);
    health_set(execute, HEALTH_DISK_BROKEN, *sample->fault.text ? sample->fault.text : NULL);
    bool has_changed = space_publish(execute, sample);
    disk_guard_review(execute->disk_guard, sample);
    bool has_drifted = load_publish(execute, sample->load);
    has_drifted |= publish_clock(ad);
    has_changed |=
        publish_idle_time(ad, ATTR("ConsoleIdle"), ATTR("LastConsoleActivity"), sample->console_used_at);
    has_changed |=
        publish_idle_time(ad, ATTR("KeyboardIdle"), ATTR("LastKeyboardActivity"), sample->keyboard_used_at);
    if (has_changed)
        slots_settle_all(execute);
    else if (has_drifted)
        slots_settle_drift(execute);
    alarm_within(monitor->next, INTERVAL_MS);
}

static void measure(struct task *task)
{
    struct monitor *monitor = (struct monitor *)task;
    sample_take(&monitor->request, &monitor->sample);
}

/* A fault that only a thorough sample found must not be forgotten by a quick one. */
static void start_measuring(void *context)
{
    struct monitor *monitor = context;
    int64_t now = clock_steady_ms();
    if (workers_are_busy(monitor->workers))
        return;
    monitor->request.is_thorough =
        now >= monitor->thorough_at || *monitor->sample.fault.text || !monitor->sample.free_kb;
    if (monitor->request.is_thorough)
        monitor->thorough_at = now + THOROUGH_INTERVAL_MS;
    alarm_within(monitor->hung, HUNG_MS);
    workers_start(monitor->workers, &monitor->task);
}

static void give_up_waiting(void *context)
{
    const struct monitor *monitor = context;
    health_set(monitor->execute, HEALTH_DISK_BROKEN, "the disk at EXECUTE does not answer");
}

void monitor_look_now(struct monitor *monitor)
{
    monitor->thorough_at = 0;
    alarm_within(monitor->next, 0);
}

struct monitor *monitor_new(struct execute *execute)
{
    const struct service *service = execute->service;
    struct monitor *monitor = NEW(struct monitor);
    *monitor =
        (struct monitor){.task = {.run = measure, .done = publish},
                         .execute = execute,
                         .workers = workers_new(service->loop),
                         .next = alarm_new(service->loop, start_measuring, monitor),
                         .hung = alarm_new(service->loop, give_up_waiting, monitor),
                         .request = {.execute_dir = xstrdup(config_string(service->config, KNOB_EXECUTE)),
                                     .is_thorough = true}};
    strings_split(&monitor->request.console_devices, config_string(service->config, KNOB_CONSOLE_DEVICES),
                  LIST_SEPARATORS);
    measure(&monitor->task);
    return monitor;
}

const struct sample *monitor_sample(const struct monitor *monitor)
{
    return &monitor->sample;
}

void monitor_start(struct monitor *monitor)
{
    publish(&monitor->task);
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    alarm_free(monitor->next);
    alarm_free(monitor->hung);
    if (monitor->execute->health.reasons[HEALTH_DISK_BROKEN] && workers_are_busy(monitor->workers))
        return;
    workers_free(monitor->workers);
    strings_release(&monitor->request.console_devices);
    free(monitor->request.execute_dir);
    free(monitor);
}
