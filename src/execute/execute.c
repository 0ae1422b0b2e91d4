/* Starts and stops the parts of the execute daemon. */
#include "execute/execute.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "execute/advert.h"
#include "execute/agents.h"
#include "execute/clients.h"
#include "execute/cron.h"
#include "execute/job_site.h"
#include "execute/machine_ad.h"
#include "execute/monitor.h"
#include "execute/retirement.h"
#include "execute/run_record.h"
#include "service/alarm.h"

enum {
    TICK_MS = 1000,
    RESULT_WAIT_MS = 2000,
    BOOT_ID_BYTES = 64
};

static void release(void *daemon)
{
    struct execute *execute = daemon;
    monitor_free(execute->monitor);
    agents_free(execute->agents);
    keepers_free(execute->keepers);
    claims_leave_all(execute);
    links_free(execute->links);
    slots_free(execute);
    cron_free(execute->cron);
    advert_free(execute->advert);
    job_site_free(execute->site);
    alarm_free(execute->tick);
    alarm_free(execute->stop_check);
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
    claims_visit(execute, retirement_review);
    claims_visit(execute, check_lease);
    keepers_prune(execute->keepers);
    if (execute->is_stopping)
        alarm_soon(execute->stop_check);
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

static void exit_when_empty(void *daemon)
{
    struct execute *execute = daemon;
    int64_t now = clock_steady_ms();
    if (has_work_under_way(execute))
        return;
    execute->stop_by = execute->stop_by ?: now + RESULT_WAIT_MS;
    if (!MAP_COUNT(&execute->claims) || now >= execute->stop_by)
        service_exit(execute->service, EXIT_SUCCESS);
    else
        alarm_within(execute->stop_check, execute->stop_by - now);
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
    claim->retiring |= RETIRE_FOR_SHUTDOWN;
    if (run_is_active(claim->run))
        run_stop(claim->run,
                 &(struct stop_request){.mode = STOP_FAST, .reason = "the machine is shutting down"});
}

static void stop(void *daemon, enum stop_mode mode)
{
    struct execute *execute = daemon;
    execute->is_stopping = true;
    slots_settle_all(execute);
    claims_visit(execute, mode == STOP_FAST       ? kill_for_shutdown
                          : mode == STOP_PEACEFUL ? retire_peacefully
                                                  : retire_for_shutdown);
    alarm_soon(execute->stop_check);
}

static bool read_boot_id(struct execute *execute, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_read = file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_BYTES, &text, err);
    execute->boot_id = buffer_take(&text);
    return is_read;
}

static int64_t virtual_memory_kb(void)
{
    struct sysinfo system = {0};
    (void)sysinfo(&system);
    return (int64_t)((system.totalram + system.totalswap) * system.mem_unit / 1024);
}

static bool set_up(struct execute *execute, struct error *err)
{
    const struct config *config = execute->service->config;
    struct sample sample;
    if (!read_boot_id(execute, err) || !sample_take(config_string(config, KNOB_EXECUTE), &sample, err) ||
        !inventory_load(&execute->inventory, config, disk_for_slots(config, sample.free_kb),
                        virtual_memory_kb(), err))
        return false;
    machine_ad_describe(execute);
    execute->cron = cron_new(execute);
    if (!slots_make(execute, err) || !(execute->site = job_site_new(execute, err)) ||
        !(execute->keepers = keepers_new(execute, err)) || !clients_listen(execute, err))
        return false;
    keepers_recover(execute->keepers, run_record_restore);
    execute->monitor = monitor_new(execute, &sample);
    slots_settle_all(execute);
    alarm_within(execute->tick, TICK_MS);
    return true;
}

static void *start(struct service *service, struct error *err)
{
    struct execute *execute = NEW(struct execute);
    execute->service = service;
    execute->evaluator = evaluator_new();
    execute->ad = classad_new(NULL);
    /* No daemon starts a thousand jobs in a millisecond, so no keeper has seen these numbers. */
    execute->last_serial = clock_steady_ms() * 1000;
    execute->advert = advert_new(execute);
    execute->links = links_new(execute);
    execute->agents = agents_new(execute);
    execute->tick = alarm_new(service->loop, tick, execute);
    execute->stop_check = alarm_new(service->loop, exit_when_empty, execute);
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
    machine_ad_describe(execute);
    cron_reconfigure(execute->cron);
    slots_reconfigure(execute);
}

const struct service_hooks execute_hooks = {start, reconfigure, stop, release};
