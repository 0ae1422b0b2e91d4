/* log_writer.c: a log has at most one write and one sync under way, and they never wait for each other. It is
 * forgotten as soon as all its events are synced. */
#include "agent/log_writer.h"

#include <ctype.h>

#include "agent/lane.h"
#include "agent/log_file.h"
#include "base/map.h"
#include "service/alarm.h"

enum {
    SYNC_DELAY_MS = 500
};

/* What goes in one write. */
struct batch {
    struct buffer events;
    uint64_t last;
    bool replay;
    int64_t synced_offset, rotate_at, rotations;
    TAILQ_ENTRY(batch) link;
};

/* How far a log has come. */
struct mark {
    uint64_t last;
    int64_t offset;
    bool is_new; /* the file may have been created since the last sync */
};

struct log {
    struct log_writer *writer;
    uint64_t id, group;
    char *path;
    TAILQ_HEAD(batch_list, batch) batches;
    struct mark written;
    bool is_writing, is_syncing, is_dirty;
    bool has_failed; /* and drops events until a replay */
    TAILQ_ENTRY(log) link;
};

/* A write or a sync. */
struct operation {
    struct lane_task task;
    struct log *log;
    struct batch *batch;
    struct mark mark;
    struct error *failure;
};

struct log_writer {
    struct conn *daemon; /* NULL once stopped */
    struct lane *writes, *syncs;
    struct intmap logs;
    TAILQ_HEAD(, log) unsynced; /* dirty, and not being synced */
    struct alarm *sync_timer;
};

static void report(struct log_writer *writer, const struct message *message)
{
    if (writer->daemon)
        conn_send(writer->daemon, message);
}

static void batch_free(struct batch *batch)
{
    if (batch)
        buffer_release(&batch->events);
    free(batch);
}

static struct batch *take_batch(struct log *log)
{
    struct batch *batch = TAILQ_FIRST(&log->batches);
    if (batch)
        TAILQ_REMOVE(&log->batches, batch, link);
    return batch;
}

static void drop_batches(struct log *log)
{
    for (struct batch *batch; (batch = take_batch(log));)
        batch_free(batch);
}

static void fail(struct log *log, const struct error *why)
{
    drop_batches(log);
    log->has_failed = true;
    report(log->writer, MSG(log_failed, .log = log->id, .os_errno = why->os_errno, .text = why->text));
}

static void schedule_sync(struct log *log)
{
    struct log_writer *writer = log->writer;
    alarm_within(writer->sync_timer, SYNC_DELAY_MS);
    TAILQ_INSERT_TAIL(&writer->unsynced, log, link);
}

static void start_write(struct log *log);

static void finish(struct operation *operation)
{
    struct log *log = operation->log;
    if (operation->failure)
        fail(log, operation->failure);
    batch_free(operation->batch);
    free(operation->failure);
    free(operation);

    start_write(log);
    if (!log->is_writing && !log->is_syncing && !log->is_dirty && !log->has_failed) {
        intmap_remove(&log->writer->logs, log->id);
        free(log->path);
        free(log);
    }
}

static void run_write(struct task *task)
{
    struct operation *write = (struct operation *)task;
    const struct batch *batch = write->batch;
    struct bytes events = buffer_bytes(&batch->events);
    const char *path = write->log->path;
    struct error err;
    if (batch->rotate_at && !batch->replay)
        log_file_rotate(path, batch->rotate_at, batch->rotations);
    if (batch->replay ? !log_file_replay(path, events, batch->synced_offset, &write->mark.offset, &err)
                      : !log_file_append(path, events, &write->mark.offset, &err))
        write->failure = xmemdup(&err, sizeof err);
}

static void on_written(struct lane_task *task)
{
    struct operation *write = (struct operation *)task;
    struct log *log = write->log;
    log->is_writing = false;
    if (!write->failure) {
        log->written.last = write->batch->last;
        log->written.offset = write->mark.offset;
        log->written.is_new |= write->mark.offset <= (int64_t)write->batch->events.size;
        report(log->writer, MSG(log_written, .log = log->id, .last = log->written.last));
        if (!log->is_dirty && !log->is_syncing)
            schedule_sync(log);
        log->is_dirty = true;
    }
    finish(write);
}

static void start_write(struct log *log)
{
    if (log->is_writing || TAILQ_EMPTY(&log->batches))
        return;
    struct operation *write = NEW(struct operation);
    write->log = log;
    write->batch = take_batch(log);
    log->is_writing = true;
    lane_add(log->writer->writes, &write->task, log->group, run_write, on_written);
}

static void run_sync(struct task *task)
{
    struct operation *sync = (struct operation *)task;
    struct error err;
    if (!log_file_sync(sync->log->path, sync->mark.is_new, &err))
        sync->failure = xmemdup(&err, sizeof err);
}

static void on_synced(struct lane_task *task)
{
    struct operation *sync = (struct operation *)task;
    struct log *log = sync->log;
    log->is_syncing = false;
    if (!sync->failure && !log->has_failed)
        report(log->writer,
               MSG(log_synced, .log = log->id, .last = sync->mark.last, .offset = sync->mark.offset));
    if (log->is_dirty)
        schedule_sync(log);
    finish(sync);
}

static void on_sync_timer(void *context)
{
    struct log_writer *writer = context;
    for (struct log *log; (log = TAILQ_FIRST(&writer->unsynced));) {
        TAILQ_REMOVE(&writer->unsynced, log, link);
        struct operation *sync = NEW(struct operation);
        sync->log = log;
        sync->mark = log->written;
        log->written.is_new = false;
        log->is_dirty = false;
        log->is_syncing = true;
        lane_add(writer->syncs, &sync->task, log->group, run_sync, on_synced);
    }
}

/* Logs hang together if they share a file system. Asking which one would touch the path, so the directory
 * stands for it, without its digits: run1/log and run2/log are one group. */
static uint64_t group_of(const char *path)
{
    AUTO_BUFFER struct buffer shape = {0};
    for (const char *c = path, *name = basename(path); c < name; c++)
        if (!isdigit((unsigned char)*c))
            buffer_add_char(&shape, *c);
    return hash_bytes(buffer_text(&shape), shape.size, false);
}

static struct log *find_log(struct log_writer *writer, const struct msg_log_append *append)
{
    struct log *log = intmap_get(&writer->logs, append->log);
    if (!log) {
        log = NEW(struct log);
        log->writer = writer;
        log->id = append->log;
        log->path = xstrdup(append->path);
        log->group = group_of(append->path);
        TAILQ_INIT(&log->batches);
        intmap_put(&writer->logs, log->id, log);
    }
    return log;
}

void log_writer_append(struct log_writer *writer, const struct msg_log_append *append)
{
    struct log *log = find_log(writer, append);
    if (log->has_failed && !append->replay)
        return;
    log->has_failed = false;

    struct batch *batch = TAILQ_LAST(&log->batches, batch_list);
    if (!batch || batch->replay || append->replay) {
        batch = NEW(struct batch);
        batch->replay = append->replay;
        batch->synced_offset = append->synced_offset;
        TAILQ_INSERT_TAIL(&log->batches, batch, link);
    }
    buffer_add(&batch->events, append->events.data, append->events.size);
    batch->last = append->last;
    batch->rotate_at = append->rotate_at;
    batch->rotations = append->rotations;
    start_write(log);
}

struct log_writer *log_writer_new(struct workers *workers, struct conn *daemon)
{
    const struct lane_limits limits = {.width = 4, .per_group = 32, .patience_ms = 50};
    struct log_writer *writer = NEW(struct log_writer);
    writer->daemon = daemon;
    writer->writes = lane_new(workers, limits);
    writer->syncs = lane_new(workers, limits);
    writer->sync_timer = alarm_new(workers_loop(workers), on_sync_timer, writer);
    TAILQ_INIT(&writer->unsynced);
    return writer;
}

void log_writer_stop(struct log_writer *writer)
{
    writer->daemon = NULL;
    lane_close(writer->writes);
    lane_close(writer->syncs);
}
