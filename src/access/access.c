/* Starts and stops the parts of the access point. */
#include "access/access.h"

#include "access/clients.h"
#include "access/history/history_file.h"
#include "access/history/history_query.h"
#include "access/journal.h"
#include "access/placing/black_holes.h"
#include "access/placing/classes.h"
#include "access/placing/demand.h"
#include "access/placing/failed_starts.h"
#include "access/placing/local_jobs.h"
#include "access/placing/machines.h"
#include "access/policy/watch.h"
#include "access/recovery.h"
#include "access/requests/records_query.h"
#include "access/submission/materializer.h"
#include "access/submission/nonces.h"
#include "access/submission/site_rules.h"
#include "access/users/agents.h"
#include "access/users/notification.h"
#include "access/users/outbox.h"
#include "access/users/spool.h"
#include "access/workflows.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "service/alarm.h"

enum {
    STOP_WAIT_MS = 3000,
    STOP_CHECK_MS = 2
};

static void release(void *daemon)
{
    struct access *access = daemon;
    clients_free(access->clients);
    intmap_release(&access->awaited_streams);
    splices_close(&access->splices);
    history_reader_free(access->history);
    history_file_free(access->history_file);
    records_reader_free(access->records);
    journal_free(access->journal);
    workflows_free(access->workflows);
    machines_free(access->machines);
    local_jobs_free(access->local_jobs);
    black_holes_free(access->black_holes);
    failed_starts_free(access->failed_starts);
    demand_free(access->demand);
    watch_free(access->watch);
    classes_free(access->classes);
    outbox_free(access->outbox);
    agents_release(access);
    spool_free(access->spool);
    queue_free(access->queue);
    notifications_free(access->notifications);
    materializers_free(access->materializers);
    nonces_free(access->nonces);
    site_rules_unref(access->site_rules);
    alarm_free(access->stop_check);
    evaluator_free(access->evaluator);
    expr_unref(access->memory_usage);
    classad_unref(access->first_counts);
    free(access);
}

/* Nothing is lost by leaving at once, but users then see the last events without waiting for the next start.
 */
static void exit_when_quiet(void *daemon)
{
    struct access *access = daemon;
    if ((journal_is_idle(access->journal) && outbox_is_written(access->outbox) &&
         !history_file_is_busy(access->history_file)) ||
        clock_steady_ms() >= access->stop_by)
        service_exit(access->service, 0);
    else
        alarm_within(access->stop_check, STOP_CHECK_MS);
}

static void stop(void *daemon, enum stop_mode mode)
{
    (void)mode;
    struct access *access = daemon;
    if (!access->stop_by)
        access->stop_by = clock_steady_ms() + STOP_WAIT_MS;
    alarm_within(access->stop_check, 0);
}

static void *start(struct service *service, struct error *err)
{
    AUTO_FREE char *path = path_join(config_string(service->config, KNOB_SPOOL), "queue.db");
    struct store *store = store_open(path, err);
    if (!store)
        return NULL;

    struct access *access = NEW(struct access);
    access->service = service;
    access->evaluator = evaluator_new();
    access->memory_usage = expr_parse("((ResidentSetSize + 1023) / 1024)", CLASSAD_OLD, err);
    access->account = net_account(service->net);
    access->first_counts = classad_new(NULL);
    access->queue = queue_new();
    access->journal = journal_new(access, store);
    access->outbox = outbox_new(access);
    access->workflows = workflows_new(access);
    access->classes = classes_new(access);
    access->demand = demand_new(access);
    access->machines = machines_new(access);
    access->watch = watch_new(access);
    access->black_holes = black_holes_new(access);
    access->failed_starts = failed_starts_new(access);
    access->local_jobs = local_jobs_new(access);
    access->notifications = notifications_new();
    access->materializers = materializers_new(access);
    access->nonces = nonces_new();
    access->spool = spool_new(access);
    agents_configure(access);
    access->clients = clients_new(access);
    access->history = history_reader_new(access, path);
    access->history_file = history_file_new(access, path);
    access->records = records_reader_new(access, path);
    access->stop_check = alarm_new(service->loop, exit_when_quiet, access);
    net_accept_tickets(service->net, agents_accept_transfer, access);
    access->site_rules = site_rules_new(service->config, err);
    if (access->site_rules && recovery_load(access, store, err) && spool_recover(access->spool, err) &&
        clients_listen(access->clients, err))
        return access;
    release(access);
    return NULL;
}

static void reconfigure(void *daemon)
{
    struct access *access = daemon;
    struct error err;
    struct site_rules *rules = site_rules_new(access->service->config, &err);
    if (rules) {
        site_rules_unref(access->site_rules);
        access->site_rules = rules;
    } else {
        log_error("keeping the old transforms and submit requirements: %s", err.text);
    }
    demand_totals_changed(access->demand);
    journal_trim_soon(access->journal);
    history_file_update(access->history_file);
    watch_reconfigure(access->watch);
    agents_configure(access);
    local_jobs_reconfigure(access->local_jobs);
    black_holes_reconfigure(access->black_holes);
}

const struct service_hooks access_hooks = {start, reconfigure, stop, release};
