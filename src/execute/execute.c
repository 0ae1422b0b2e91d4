/* Starts and stops the parts of the execute daemon. */
#include "execute/execute.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "execute/advert.h"
#include "execute/clients.h"
#include "execute/cron/cron.h"
#include "execute/jobs/agents.h"
#include "execute/jobs/job_site.h"
#include "execute/jobs/limits.h"
#include "execute/jobs/run_record.h"
#include "execute/local.h"
#include "execute/machine/discovery.h"
#include "execute/machine/disk_guard.h"
#include "execute/machine/machine_ad.h"
#include "execute/machine/monitor.h"
#include "execute/machine/plugins.h"
#include "execute/machine/runtimes.h"
#include "execute/machine/space.h"
#include "execute/machine/statistics.h"
#include "execute/slots/drain.h"
#include "execute/slots/drain_forecast.h"
#include "execute/slots/drain_record.h"
#include "execute/slots/policy.h"
#include "execute/slots/retirement.h"
#include "service/alarm.h"

enum {
    TICK_MS = 1000,
    RESULT_WAIT_MS = 2000,
    BOOT_ID_BYTES = 64
};

static void release(void *daemon)
{
    struct execute *execute = daemon;
    if (execute->service->exit_status == EXIT_SUCCESS && !execute_is_local(execute))
        drain_record_remove(execute);
    monitor_free(execute->monitor);
    splices_close(&execute->splices);
    runtimes_free(execute->runtimes);
    agents_free(execute->agents);
    keepers_free(execute->keepers);
    drains_forget(execute);
    claims_leave_all(execute);
    links_free(execute->links);
    slots_free(execute);
    plugins_free(execute->plugins);
    cron_free(execute->cron);
    advert_free(execute->advert);
    job_site_free(execute->site);
    disk_guard_free(execute->disk_guard);
    statistics_free(execute->statistics);
    health_release(&execute->health);
    alarm_free(execute->tick);
    alarm_free(execute->review);
    inventory_release(&execute->inventory);
    classad_unref(execute->ad);
    evaluator_free(execute->evaluator);
    free(execute->boot_id);
    free(execute);
}

static void check_lease(struct claim *claim)
{
    if (claim->run)
        run_check_lease(claim->run);
}

static void tick(void *daemon)
{
    struct execute *execute = daemon;
    claims_visit(execute, check_lease);
    limits_relieve_memory(execute);
    keepers_prune(execute->keepers);
    if (statistics_advance(execute->statistics, clock_steady_ms()))
        slots_settle_all(execute);
    VEC_FOREACH (slot, &execute->slots)
        drain_forecast_publish(*slot);
    alarm_soon(execute->review);
    alarm_within(execute->tick, TICK_MS);
}

/* Output that has nowhere to go is kept for the next daemon. */
static bool has_work_under_way(const struct execute *execute)
{
    const struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&execute->claims, &at));)
        if (run_is_active(claim->run) && (claim->run->phase != RUN_RETURNING || claim->link->is_confirmed))
            return true;
    return false;
}

static void exit_when_empty(struct execute *execute)
{
    int64_t now = clock_steady_ms();
    if (has_work_under_way(execute))
        return;
    execute->stop_by = execute->stop_by ?: now + RESULT_WAIT_MS;
    if (!MAP_COUNT(&execute->claims) || now >= execute->stop_by)
        service_exit(execute->service, EXIT_SUCCESS);
    else
        alarm_within(execute->review, execute->stop_by - now);
}

/* Drains first, since how long a job may stay can depend on the others. */
static void review(void *daemon)
{
    struct execute *execute = daemon;
    drain_cost_review(execute);
    drains_review(execute);
    policy_review_all(execute);
    if (execute->is_stopping)
        exit_when_empty(execute);
}

static void retire_peacefully(struct claim *claim)
{
    retirement_begin(claim, RETIRE_PEACEFULLY);
}

static void retire_for_shutdown(struct claim *claim)
{
    retirement_begin(claim, RETIRE_FOR_SHUTDOWN);
}

static void kill_for_shutdown(struct claim *claim)
{
    retirement_evict(claim, RETIRE_FOR_SHUTDOWN, STOP_FAST);
}

static void stop(void *daemon, enum stop_mode mode)
{
    struct execute *execute = daemon;
    execute->is_stopping = true;
    slots_settle_all(execute);
    claims_visit(execute, mode == STOP_FAST       ? kill_for_shutdown
                          : mode == STOP_PEACEFUL ? retire_peacefully
                                                  : retire_for_shutdown);
    alarm_soon(execute->review);
}

static bool read_boot_id(struct execute *execute, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_read = file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_BYTES, &text, err);
    execute->boot_id = buffer_take(&text);
    return is_read;
}

static bool set_up(struct execute *execute, struct error *err)
{
    const struct config *config = execute->service->config;
    int64_t disk_kb = space_for_slots(config, monitor_sample(execute->monitor)->free_kb);
    if (!read_boot_id(execute, err) ||
        !inventory_load(&execute->inventory, config, disk_kb, sample_virtual_memory_kb(), err))
        return false;
    if (!discovery_run(&execute->inventory, config, err))
        return false;
    machine_ad_describe(execute);
    limits_describe(execute);
    execute->cron = cron_new(execute);
    plugins_discover(execute->plugins);
    if (!slots_make(execute, err) || !(execute->site = job_site_new(execute, err)) ||
        !(execute->keepers = keepers_new(execute, err)) || !clients_listen(execute, err))
        return false;
    keepers_recover(execute->keepers, run_record_restore);
    if (execute_is_local(execute))
        local_connect_access(execute);
    else
        drain_record_restore(execute);
    monitor_start(execute->monitor);
    runtimes_probe(execute->runtimes);
    slots_settle_all(execute);
    tick(execute);
    return true;
}

static void *start(struct service *service, struct error *err)
{
    if (service->role == ROLE_LOCAL && !local_prepare(service, err))
        return NULL;
    struct execute *execute = NEW(struct execute);
    execute->service = service;
    execute->evaluator = evaluator_new();
    execute->ad = classad_new(NULL);
    /* No daemon starts a thousand jobs in a millisecond, so no keeper has seen these numbers. */
    execute->last_serial = clock_steady_ms() * 1000;
    execute->advert = advert_new(execute);
    execute->links = links_new(execute);
    execute->agents = agents_new(execute);
    execute->plugins = plugins_new(execute);
    execute->runtimes = runtimes_new(execute);
    execute->tick = alarm_new(service->loop, tick, execute);
    execute->review = alarm_new(service->loop, review, execute);
    execute->load_averaged_at = clock_steady_ms();
    execute->statistics = statistics_new(execute->ad, clock_steady_ms());
    execute->disk_guard = disk_guard_new(execute);
    execute->monitor = monitor_new(execute);
    if (set_up(execute, err))
        return execute;
    release(execute);
    return NULL;
}

static void reconfigure(void *daemon)
{
    struct execute *execute = daemon;
    struct error err;
    struct job_site *site = job_site_new(execute, &err);
    if (site) {
        job_site_free(execute->site);
        execute->site = site;
    } else {
        log_error("%s; jobs keep getting the old setting", err.text);
    }
    inventory_read_offline(&execute->inventory, execute->service->config);
    machine_ad_describe(execute);
    cron_reconfigure(execute->cron);
    plugins_discover(execute->plugins);
    runtimes_probe(execute->runtimes);
    slots_reconfigure(execute);
    drains_resume_after_reconfiguration(execute);
}

const struct service_hooks execute_hooks = {start, reconfigure, stop, release};
