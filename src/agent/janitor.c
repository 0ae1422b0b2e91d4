/* janitor.c: one thread at a time works through whatever has gathered. */
#include "agent/janitor.h"

#include <stdatomic.h>

#include "base/log.h"
#include "base/pack.h"
#include "transfer/shelf.h"

struct janitor {
    struct task task;
    struct workers *workers;
    struct conn *daemon;
    atomic_bool is_stopped;
    char *spool;
    bool is_busy;
    struct buffer in_hand, waiting; /* packed keys */
};

static void run_list(struct task *task)
{
    struct janitor *janitor = (struct janitor *)task;
    shelf_list_jobs(janitor->spool, &janitor->in_hand);
}

static void run_drop(struct task *task)
{
    struct janitor *janitor = (struct janitor *)task;
    struct error err;
    for (struct unpacker in = unpacker_of(buffer_bytes(&janitor->in_hand));
         unpacker_has_more(&in) && !janitor->is_stopped;)
        if (!shelf_drop_job(janitor->spool, job_id_of_key(unpack_uint(&in)), &err))
            log_warning("%s", err.text);
}

static void go_on(struct task *task)
{
    struct janitor *janitor = (struct janitor *)task;
    if (task->run == run_list && janitor->in_hand.size && !janitor->is_stopped)
        conn_send(janitor->daemon, MSG(spool_found, buffer_bytes(&janitor->in_hand)));
    buffer_release(&janitor->in_hand);
    janitor->in_hand = janitor->waiting;
    janitor->waiting = (struct buffer){0};
    janitor->is_busy = janitor->in_hand.size && !janitor->is_stopped;
    task->run = run_drop;
    if (janitor->is_busy)
        workers_start(janitor->workers, task);
}

struct janitor *janitor_new(struct workers *workers, struct conn *daemon, const char *spool)
{
    struct janitor *janitor = NEW(struct janitor);
    *janitor = (struct janitor){.task = {.run = run_list, .done = go_on},
                                .workers = workers,
                                .daemon = daemon,
                                .spool = xstrdup(spool)};
    /* Here on the loop, since a log that belongs in it may come next. It is the daemon's own disk. */
    struct error err;
    janitor->is_busy = shelf_prepare_spool(spool, &err);
    janitor->is_stopped = !janitor->is_busy;
    if (janitor->is_busy)
        workers_start(workers, &janitor->task);
    else
        log_error("%s", err.text);
    return janitor;
}

void janitor_drop(struct janitor *janitor, struct bytes jobs)
{
    buffer_add(&janitor->waiting, jobs.data, jobs.size);
    if (!janitor->is_busy)
        go_on(&janitor->task);
}

void janitor_stop(struct janitor *janitor)
{
    if (janitor)
        janitor->is_stopped = true;
}
