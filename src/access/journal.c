#include "access/journal.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "access/history/history_file.h"
#include "access/history/history_rows.h"
#include "access/placing/attempt.h"
#include "access/placing/demand.h"
#include "access/submission/materializer.h"
#include "access/sweep.h"
#include "access/users/outbox.h"
#include "access/workflows.h"
#include "base/clock.h"
#include "base/log.h"
#include "classad/codec.h"
#include "service/alarm.h"
#include "service/workers.h"

enum {
    RETRY_MS = 500,
    RUNNING_JOBS_A_MS = 32,
    LONGEST_SPACING_MS = 3,
    SPARE_BYTES = 1 << 20,
    TRIM_DELAY_MS = 1000,
    TRIM_INTERVAL_MS = 3600 * 1000,
    SECONDS_A_DAY = 24 * 3600,
    KEPT_BATCH_BYTES = 256 * 1024,
    KEPT_ITEMS = 4096,
    BULK_BYTES = 256 * 1024,
    BULK_PAUSE_MS = 1000,
    USUAL_LOG_PAGES = 1000,
    MOST_LOG_PAGES = 16000
};

struct waiter {
    access_callback *callback;
    uint64_t id, detail;
};

struct commit {
    struct buffer batch;
    size_t borrowed; /* bytes, by the batch */
    VEC(struct buffer) taken;
    VEC(struct job *) jobs; /* changed; once sealed, only those that leave */
    VEC(struct waiter) waiters;
    size_t followed_up; /* once it is durable: of its jobs, and then its waiters */
};

struct checkpoint {
    struct task task;
    struct journal *journal;
};

struct journal {
    struct task write;
    struct checkpoint checkpoint;
    struct access *access;
    struct store *store;
    struct workers *writer;
    struct alarm *alarm, *finishing, *trimming, *after_bulk;
    int64_t bulk_until, written_at;
    struct commit open, sealed;
    bool wanted; /* the open commit has something in it */
    struct buffer ad_bytes, attempt_bytes;

    bool is_finishing;    /* the sealed commit is durable, and too large to follow up in one turn */
    bool committed, full; /* how the sealed commit went */
    struct error failure;
};

static void commit_release(struct commit *commit)
{
    VEC_FOREACH (batch, &commit->taken)
        buffer_release(batch);
    VEC_RELEASE(&commit->taken);
    buffer_release(&commit->batch);
    VEC_RELEASE(&commit->jobs);
    VEC_RELEASE(&commit->waiters);
}

static void write_job(struct journal *journal, const struct job *job, struct buffer *batch)
{
    buffer_truncate(&journal->ad_bytes, 0);
    classad_encode(job->ad, &journal->ad_bytes);
    buffer_truncate(&journal->attempt_bytes, 0);
    if (job->attempt)
        attempt_encode(job->attempt, &journal->attempt_bytes);
    batch_put_job(batch, job_id_of(job), buffer_bytes(&journal->attempt_bytes),
                  buffer_bytes(&journal->ad_bytes));
}

static void seal(struct journal *journal)
{
    struct commit *commit = &journal->open;
    materializers_review(journal->access->materializers);
    workflows_seal(journal->access->workflows);
    outbox_seal(journal->access->outbox);
    size_t leaving = 0;
    VEC_FOREACH (job, &commit->jobs) {
        (*job)->unsaved = false;
        if ((*job)->departure == DEPARTURE_COMMITTING)
            commit->jobs.items[leaving++] = *job;
        else
            write_job(journal, *job, &commit->batch);
    }
    commit->jobs.count = leaving;
    history_rows_write(commit->jobs.items, leaving, &commit->batch);

    struct commit empty = journal->sealed;
    journal->sealed = *commit;
    journal->open = empty;
    journal->wanted = false;
}

/* Returns false if more is left for another turn of the loop. */
static bool follow_up(struct access *access, struct commit *commit)
{
    int64_t began = clock_steady_ms();
    while (commit->followed_up < commit->jobs.count + commit->waiters.count) {
        size_t at = commit->followed_up++;
        if (at < commit->jobs.count) {
            queue_remove_job(access->queue, commit->jobs.items[at]);
        } else {
            const struct waiter *waiter = &commit->waiters.items[at - commit->jobs.count];
            waiter->callback(access, waiter->id, waiter->detail);
        }
        if (slice_is_over(began, commit->followed_up))
            return false;
    }
    commit->followed_up = 0;
    return true;
}

static void finish(void *context)
{
    struct journal *journal = context;
    struct commit *commit = &journal->sealed;
    journal->is_finishing = !follow_up(journal->access, commit);
    if (journal->is_finishing) {
        alarm_within(journal->finishing, 0);
        return;
    }
    if (commit->jobs.count) {
        demand_totals_changed(journal->access->demand);
        journal_trim_soon(journal);
        history_file_update(journal->access->history_file);
    }
    commit->jobs.count = commit->waiters.count = commit->borrowed = 0;
    buffer_truncate(&commit->batch, 0);
    if (commit->taken.count || commit->batch.capacity > KEPT_BATCH_BYTES ||
        commit->jobs.capacity > KEPT_ITEMS)
        commit_release(commit);
    if (journal->wanted)
        alarm_soon(journal->alarm);
}

/* On a quick disk each job's end would get a commit of its own, at a cost near that of starting a process.
 * Where many jobs run, the next ends are worth a moment's wait. */
static int64_t spacing_ms(const struct journal *journal)
{
    return MIN(totals_running(queue_totals(journal->access->queue)) / RUNNING_JOBS_A_MS, LONGEST_SPACING_MS);
}

static void start_commit(void *context)
{
    struct journal *journal = context;
    if (workers_are_busy(journal->writer) || journal->is_finishing)
        return;
    int64_t now = clock_steady_ms(), early_ms = journal->written_at + spacing_ms(journal) - now;
    if (early_ms > 0) {
        alarm_within(journal->alarm, early_ms);
        return;
    }
    if (!journal->full)
        seal(journal);
    if (journal->sealed.batch.size) {
        journal->written_at = now;
        workers_start(journal->writer, &journal->write);
    } else {
        finish(journal);
    }
}

static void write_batch(struct task *task)
{
    struct journal *journal = (struct journal *)task;
    journal->committed =
        store_commit(journal->store, buffer_bytes(&journal->sealed.batch), &journal->failure);
}

static void write_checkpoint(struct task *task)
{
    store_checkpoint(((struct checkpoint *)task)->journal->store);
}

static void after_checkpoint(struct task *task)
{
    struct journal *journal = ((struct checkpoint *)task)->journal;
    if (journal->wanted)
        alarm_soon(journal->alarm);
}

/* No answer waits for its own commit's checkpoint, and a burst of large commits has one, at its end. */
static void consider_checkpoint(void *context)
{
    struct journal *journal = context;
    if (journal->full || workers_are_busy(journal->writer))
        return;
    int pages = store_log_pages(journal->store);
    int64_t pause = journal->bulk_until - clock_steady_ms();
    if (pages >= (pause > 0 ? MOST_LOG_PAGES : USUAL_LOG_PAGES))
        workers_start(journal->writer, &journal->checkpoint.task);
    else if (pages >= USUAL_LOG_PAGES)
        alarm_within(journal->after_bulk, pause);
}

static void on_written(struct task *task)
{
    struct journal *journal = (struct journal *)task;
    bool was_full = journal->full;
    journal->full = !journal->committed;
    if (journal->committed) {
        if (was_full)
            log_info("the queue database can be written again");
        if (journal->sealed.batch.size + journal->sealed.borrowed >= BULK_BYTES)
            journal->bulk_until = clock_steady_ms() + BULK_PAUSE_MS;
        finish(journal);
        consider_checkpoint(journal);
    } else if (journal->failure.kind == ERROR_UNAVAILABLE) {
        if (!was_full)
            log_error("%s; no job starts or ends until there is space", journal->failure.text);
        alarm_within(journal->alarm, RETRY_MS);
    } else {
        log_error("%s; stopping, so that nothing unsaved is acknowledged", journal->failure.text);
        service_exit(journal->access->service, 1);
    }
}

static void after_trimming(struct access *access, uint64_t unused, uint64_t also_unused)
{
    (void)unused, (void)also_unused;
    struct journal *journal = access->journal;
    alarm_within(journal->trimming, store_has_more_to_trim(journal->store) ? 0 : TRIM_INTERVAL_MS);
}

static void trim_history(void *context)
{
    struct journal *journal = context;
    const struct config *config = journal->access->service->config;
    int64_t days = MIN(config_int(config, KNOB_MAX_HISTORY_DAYS), INT32_MAX);
    batch_trim_history(journal_batch(journal), config_int(config, KNOB_MAX_HISTORY_JOBS),
                       days ? clock_wall_seconds() - days * SECONDS_A_DAY : 0,
                       history_file_needs_from(journal->access->history_file));
    journal_after_commit(journal, after_trimming, 0, 0);
}

void journal_trim_soon(struct journal *journal)
{
    alarm_within(journal->trimming, TRIM_DELAY_MS);
}

struct journal *journal_new(struct access *access, struct store *store)
{
    struct journal *journal = NEW(struct journal);
    journal->access = access;
    journal->store = store;
    journal->write = (struct task){.run = write_batch, .done = on_written};
    journal->checkpoint = (struct checkpoint){{.run = write_checkpoint, .done = after_checkpoint}, journal};
    journal->after_bulk = alarm_new(access->service->loop, consider_checkpoint, journal);
    journal->writer = workers_new(access->service->loop);
    journal->alarm = alarm_new(access->service->loop, start_commit, journal);
    journal->finishing = alarm_new(access->service->loop, finish, journal);
    journal->trimming = alarm_new(access->service->loop, trim_history, journal);
    journal_trim_soon(journal);
    return journal;
}

void journal_free(struct journal *journal)
{
    workers_free(journal->writer);
    store_close(journal->store);
    alarm_free(journal->alarm);
    alarm_free(journal->finishing);
    alarm_free(journal->trimming);
    alarm_free(journal->after_bulk);
    commit_release(&journal->open);
    commit_release(&journal->sealed);
    buffer_release(&journal->ad_bytes);
    buffer_release(&journal->attempt_bytes);
    free(journal);
}

static struct commit *open_commit(struct journal *journal)
{
    if (!journal->wanted && !journal->full && !workers_are_busy(journal->writer))
        alarm_soon(journal->alarm);
    journal->wanted = true;
    return &journal->open;
}

void journal_save_job(struct journal *journal, struct job *job)
{
    if (job->unsaved || job->departure == DEPARTURE_COMMITTING)
        return;
    job->unsaved = true;
    struct commit *commit = open_commit(journal);
    VEC_PUSH(&commit->jobs, job);
}

void journal_retire_job(struct journal *journal, struct job *job)
{
    journal_save_job(journal, job);
    job->departure = DEPARTURE_COMMITTING;
    materializer_note_retired(job);
    workflows_note_end(journal->access->workflows, job);
    workflows_forget(journal->access->workflows, job);
}

void journal_want_commit(struct journal *journal)
{
    (void)open_commit(journal);
}

struct buffer *journal_batch(struct journal *journal)
{
    return &open_commit(journal)->batch;
}

struct buffer *journal_batch_to_borrow(struct journal *journal, size_t bytes)
{
    journal->open.borrowed += bytes;
    return journal_batch(journal);
}

void journal_take_batch(struct journal *journal, struct buffer *batch)
{
    batch_include(journal_batch_to_borrow(journal, batch->size), buffer_bytes(batch));
    VEC_PUSH(&journal->open.taken, *batch);
    *batch = (struct buffer){0};
}

void journal_after_commit(struct journal *journal, access_callback *callback, uint64_t id, uint64_t detail)
{
    struct commit *commit = open_commit(journal);
    VEC_PUSH(&commit->waiters, (struct waiter){callback, id, detail});
}

bool journal_is_idle(const struct journal *journal)
{
    return !journal->wanted && !journal->is_finishing && !journal->full && !workers_are_busy(journal->writer);
}

static bool refuse_for_space(const struct journal *journal, struct error *err)
{
    error_set(err, ERROR_LIMIT,
              "the access point cannot save anything because the disk of SPOOL (%s) is full; "
              "try again once there is space",
              config_string(journal->access->service->config, KNOB_SPOOL));
    err->os_errno = ENOSPC;
    return false;
}

bool journal_check_space(const struct journal *journal, struct error *err)
{
    return !journal->full || refuse_for_space(journal, err);
}

/* Everything is written twice: to the write-ahead log, and then to the database. */
bool journal_check_room(const struct journal *journal, size_t bytes, struct error *err)
{
    struct statvfs disk;
    bytes += journal->open.batch.size + journal->open.borrowed + journal->sealed.batch.size +
             journal->sealed.borrowed;
    bool is_short = statvfs(config_string(journal->access->service->config, KNOB_SPOOL), &disk) == 0 &&
                    disk.f_blocks && disk.f_bavail * disk.f_frsize < 2 * bytes + SPARE_BYTES;
    return is_short ? refuse_for_space(journal, err) : journal_check_space(journal, err);
}
