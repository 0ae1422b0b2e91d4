#include "access/users/outbox.h"

#include <errno.h>
#include <sys/queue.h>

#include "access/journal.h"
#include "access/users/agents.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/heap.h"
#include "base/log.h"
#include "service/alarm.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    MESSAGE_BYTES = 4 << 20,
    /* An idle log keeps its offset this long, so that a replay cannot mistake a twin event. */
    LINGER_MS = 5000,
    MOST_ROTATIONS = 10000,
    FIRST_RETRY_MS = 100,
    LAST_RETRY_MS = 60 * 1000,
    GIVE_UP_MS = 24 * 3600 * 1000,
};

/* One row of the outbox: the events that one commit adds to one log. */
struct chunk {
    TAILQ_ENTRY(chunk) link;
    uint64_t number;
    struct buffer text;
};

struct log_waiter {
    uint64_t number;
    enum log_patience patience;
    access_callback *callback;
    uint64_t id, detail;
};

struct user_log {
    uint64_t id;
    struct owner *owner;
    char *path;
    TAILQ_HEAD(chunk_list, chunk) chunks; /* not yet synced */
    struct chunk *unsealed, *unsent;      /* the first of each */
    uint64_t last, committed, written;    /* numbers of chunks */
    uint64_t doubtful;                    /* chunks up to this one may already be in the file */
    uint64_t gate; /* the end of a full message: no new events follow until it is written */
    int64_t synced_offset;
    VEC(struct log_waiter) waiters;

    bool paused; /* until it is due */
    char *failure;
    int failure_errno;
    int64_t troubled_since, due;
    uint32_t due_place;
};

struct outbox {
    struct access *access;
    struct intmap logs;
    VEC(struct user_log *) unsealed;
    struct heap due; /* paused logs, to try again, and empty ones, to free */
    struct alarm *alarm;
    uint64_t last_log, last_chunk;
    struct event_clock clock;
    struct buffer scratch;
};

static void set_due(struct outbox *outbox, struct user_log *log, int64_t delay_ms)
{
    log->due = clock_steady_ms() + delay_ms;
    heap_update(&outbox->due, log);
    alarm_within(outbox->alarm, delay_ms);
}

static struct user_log *log_of(struct outbox *outbox, struct owner *owner, const char *path)
{
    struct user_log *log = strmap_get(&owner->logs, path);
    if (!log) {
        log = NEW(struct user_log);
        *log = (struct user_log){.id = ++outbox->last_log, .owner = owner, .path = xstrdup(path)};
        TAILQ_INIT(&log->chunks);
        strmap_put(&owner->logs, path, log);
        intmap_put(&outbox->logs, log->id, log);
    }
    return log;
}

static struct chunk *add_chunk(struct user_log *log, uint64_t number)
{
    struct chunk *chunk = NEW(struct chunk);
    log->last = chunk->number = number;
    TAILQ_INSERT_TAIL(&log->chunks, chunk, link);
    if (!log->unsent)
        log->unsent = chunk;
    return chunk;
}

static void free_chunk(struct user_log *log, struct chunk *chunk)
{
    if (log->unsent == chunk)
        log->unsent = TAILQ_NEXT(chunk, link);
    TAILQ_REMOVE(&log->chunks, chunk, link);
    buffer_release(&chunk->text);
    free(chunk);
}

static void free_log(struct user_log *log)
{
    while (!TAILQ_EMPTY(&log->chunks))
        free_chunk(log, TAILQ_FIRST(&log->chunks));
    VEC_RELEASE(&log->waiters);
    free(log->failure);
    free(log->path);
    free(log);
}

static bool wait_is_over(const struct user_log *log, uint64_t number, enum log_patience patience)
{
    bool gone = log->failure_errno == ENOENT || log->failure_errno == ENOTDIR;
    return number <= log->written || (log->failure && (patience == PATIENCE_ONE_TRY || gone));
}

static void wake_waiters(struct outbox *outbox, struct user_log *log)
{
    /* A callback may wait on this log again. */
    __auto_type waiters = log->waiters;
    memset(&log->waiters, 0, sizeof log->waiters);
    VEC_FOREACH (waiter, &waiters) {
        if (wait_is_over(log, waiter->number, waiter->patience))
            waiter->callback(outbox->access, waiter->id, waiter->detail);
        else
            VEC_PUSH(&log->waiters, *waiter);
    }
    VEC_RELEASE(&waiters);
}

static void pause_for_replay(struct outbox *outbox, struct user_log *log)
{
    int64_t now = clock_steady_ms();
    if (!log->troubled_since)
        log->troubled_since = now;
    log->paused = true;
    log->unsent = TAILQ_FIRST(&log->chunks);
    log->doubtful = log->committed;
    set_due(outbox, log, MIN(FIRST_RETRY_MS + (now - log->troubled_since) / 4, LAST_RETRY_MS));
}

static void ask_for_rotation(const struct access *access, const struct user_log *log,
                             struct msg_log_append *append)
{
    const struct config *config = access->service->config;
    if (!text_equal(log->path, config_string(config, KNOB_EVENT_LOG)) ||
        !text_equal(log->owner->name, access->account))
        return;
    append->rotate_at = config_int(config, KNOB_EVENT_LOG_MAX_SIZE);
    append->rotations = MIN(config_int(config, KNOB_EVENT_LOG_MAX_ROTATIONS), MOST_ROTATIONS);
}

static void send_committed(struct outbox *outbox, struct user_log *log)
{
    while (!log->paused && log->unsent && log->unsent->number <= log->committed) {
        if (log->written < log->gate && log->unsent->number > log->doubtful)
            break;
        struct conn *agent = agents_connection(outbox->access, log->owner);
        if (!agent) {
            pause_for_replay(outbox, log);
            return;
        }
        struct msg_log_append append = {.log = log->id,
                                        .path = log->path,
                                        .replay = log->unsent->number <= log->doubtful,
                                        .synced_offset = log->synced_offset};
        ask_for_rotation(outbox->access, log, &append);
        buffer_truncate(&outbox->scratch, 0);
        do {
            buffer_add(&outbox->scratch, log->unsent->text.data, log->unsent->text.size);
            append.last = log->unsent->number;
            log->unsent = TAILQ_NEXT(log->unsent, link);
        } while (log->unsent && log->unsent->number <= log->committed &&
                 outbox->scratch.size < MESSAGE_BYTES);
        if (outbox->scratch.size >= MESSAGE_BYTES)
            log->gate = append.last;
        append.events = buffer_bytes(&outbox->scratch);
        conn_send(agent, MSG_FROM(log_append, append));
    }
    if (outbox->scratch.capacity > CHUNK_BYTES)
        buffer_release(&outbox->scratch);
}

static void on_written(struct outbox *outbox, struct user_log *log, uint64_t last)
{
    log->written = MAX(log->written, MIN(last, log->committed));
    log->troubled_since = 0;
    free(TAKE(log->failure));
    send_committed(outbox, log);
    wake_waiters(outbox, log);
}

static void on_synced(struct outbox *outbox, struct user_log *log, uint64_t last, int64_t offset)
{
    struct buffer *batch = journal_batch(outbox->access->journal);
    struct chunk *first = NULL;
    while ((first = TAILQ_FIRST(&log->chunks)) && first->number <= MIN(last, log->committed)) {
        batch_delete_events(batch, first->number);
        free_chunk(log, first);
    }
    log->synced_offset = offset;
    if (first)
        batch_set_synced_offset(batch, first->number, offset);
    else
        set_due(outbox, log, LINGER_MS);
}

static void on_failed(struct outbox *outbox, struct user_log *log, const struct msg_log_failed *failed)
{
    if (!log->failure)
        log_warning("event log of %s: %s; its events are kept, and it will be tried again", log->owner->name,
                    failed->text);
    free(log->failure);
    log->failure = xstrdup(failed->text);
    log->failure_errno = (int)failed->os_errno;
    pause_for_replay(outbox, log);
    wake_waiters(outbox, log);
}

static void on_due(struct outbox *outbox, struct user_log *log)
{
    if (TAILQ_EMPTY(&log->chunks)) {
        strmap_remove(&log->owner->logs, log->path);
        intmap_remove(&outbox->logs, log->id);
        free_log(log);
    } else if (log->paused && log->troubled_since && clock_steady_ms() - log->troubled_since >= GIVE_UP_MS) {
        log_error("giving up on event log '%s' of %s after a day", log->path, log->owner->name);
        on_written(outbox, log, log->committed);
        on_synced(outbox, log, log->committed, 0);
        set_due(outbox, log, LINGER_MS);
    } else if (log->paused) {
        log->paused = false;
        log->doubtful = MAX(log->doubtful, TAILQ_FIRST(&log->chunks)->number);
        send_committed(outbox, log);
    }
}

static void run_due(void *context)
{
    struct outbox *outbox = context;
    int64_t now = clock_steady_ms();
    struct user_log *log = NULL;
    while ((log = heap_first(&outbox->due)) && log->due <= now) {
        heap_remove(&outbox->due, log);
        on_due(outbox, log);
    }
    if (log)
        alarm_within(outbox->alarm, log->due - now);
}

static bool due_before(const void *a, const void *b)
{
    return ((const struct user_log *)a)->due < ((const struct user_log *)b)->due;
}

struct outbox *outbox_new(struct access *access)
{
    struct outbox *outbox = NEW(struct outbox);
    outbox->access = access;
    outbox->due = HEAP_OF(struct user_log, due_place, due_before);
    outbox->alarm = alarm_new(access->service->loop, run_due, outbox);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    struct user_log *log = NULL;
    for (size_t at = 0; (log = intmap_next(&outbox->logs, &at));)
        free_log(log);
    intmap_release(&outbox->logs);
    VEC_RELEASE(&outbox->unsealed);
    heap_release(&outbox->due);
    alarm_free(outbox->alarm);
    buffer_release(&outbox->scratch);
    free(outbox);
}

static const char *path_in(const struct job *job, attr_id attr)
{
    const char *path = classad_get_string(job->ad, attr, "");
    return *path && !text_equal(path, NULL_FILE) ? path : NULL;
}

const char *job_log_path(const struct job *job)
{
    return path_in(job, ATTR("UserLog"));
}

static const char *dag_log_path(const struct job *job)
{
    const char *path = path_in(job, ATTR("DAGManNodesLog"));
    return path && !text_equal(path, job_log_path(job) ?: "") ? path : NULL;
}

/* The mask lists the numbers of the events that are wanted. */
static bool is_for_dag(const struct job *job, enum log_event_type type)
{
    const char *next = classad_get_string(job->ad, ATTR("DAGManNodesMask"), "");
    bool is_wanted = !*next;
    for (char *end = NULL; !is_wanted && *next; next = end + (*end != '\0'))
        is_wanted = strtol(next, &end, 10) == type && end != next;
    return is_wanted;
}

/* Where the log's next events go. */
static struct buffer *open_text(struct outbox *outbox, struct owner *owner, const char *path)
{
    struct user_log *log = log_of(outbox, owner, path);
    struct chunk *chunk = TAILQ_LAST(&log->chunks, chunk_list);
    if (!log->unsealed || chunk->text.size >= CHUNK_BYTES)
        chunk = add_chunk(log, ++outbox->last_chunk);
    if (!log->unsealed) {
        log->unsealed = chunk;
        VEC_PUSH(&outbox->unsealed, log);
        journal_want_commit(outbox->access->journal);
    }
    return &chunk->text;
}

struct log_target outbox_target(const struct outbox *outbox, const struct job *job, enum log_kind kind)
{
    const struct access *access = outbox->access;
    const struct config *config = access->service->config;
    const char *path = kind == LOG_OF_JOB   ? job_log_path(job)
                       : kind == LOG_OF_DAG ? dag_log_path(job)
                                            : config_string(config, KNOB_EVENT_LOG);
    if (!path || !*path)
        return (struct log_target){0};
    if (kind != LOG_OF_SITE)
        return (struct log_target){job->cluster->owner, path,
                                   classad_get_string(job->ad, ATTR("JobAdInformationAttrs"), "")};
    return (struct log_target){queue_owner(access->queue, access->account), path,
                               config_string(config, KNOB_EVENT_LOG_JOB_AD_INFORMATION_ATTRS)};
}

void outbox_print(struct outbox *outbox, const struct log_target *target, const struct job *job,
                  struct log_event event, struct buffer *out)
{
    event.job = job_id_of(job);
    event.ad = job->ad;
    if (!event.time)
        event.time = clock_wall_seconds();
    log_event_print(&event, &outbox->clock, out);
    if (!*target->information)
        return;
    event.trigger = event.type;
    event.type = EVENT_INFORMATION;
    event.names = target->information;
    log_event_print(&event, &outbox->clock, out);
}

void outbox_add(struct outbox *outbox, const struct job *job, struct log_event event)
{
    for (enum log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
        struct log_target target = outbox_target(outbox, job, kind);
        if (target.path && (kind != LOG_OF_DAG || is_for_dag(job, event.type)))
            outbox_print(outbox, &target, job, event, open_text(outbox, target.writer, target.path));
    }
}

void outbox_add_text(struct outbox *outbox, struct owner *owner, const char *path, struct buffer *events)
{
    struct buffer *text = open_text(outbox, owner, path);
    if (text->size) {
        buffer_add(text, events->data, events->size);
        buffer_release(events);
    } else {
        buffer_release(text);
        *text = *events;
    }
    *events = (struct buffer){0};
    struct user_log *log = log_of(outbox, owner, path);
    if (log->paused) {
        free(TAKE(log->failure));
        log->troubled_since = 0;
        set_due(outbox, log, 0);
    }
}

static void on_committed(struct access *access, uint64_t id, uint64_t number)
{
    struct user_log *log = intmap_get(&access->outbox->logs, id);
    log->committed = number;
    send_committed(access->outbox, log);
}

void outbox_seal(struct outbox *outbox)
{
    struct journal *journal = outbox->access->journal;
    VEC_FOREACH (item, &outbox->unsealed) {
        struct user_log *log = *item;
        for (const struct chunk *chunk = TAKE(log->unsealed); chunk; chunk = TAILQ_NEXT(chunk, link))
            batch_put_events(journal_batch_to_borrow(journal, chunk->text.size),
                             &(struct stored_events){chunk->number, log->owner->name, log->path,
                                                     log->synced_offset, buffer_bytes(&chunk->text)});
        journal_after_commit(journal, on_committed, log->id, log->last);
    }
    outbox->unsealed.count = 0;
}

void outbox_restore(struct outbox *outbox, const struct stored_events *events)
{
    struct user_log *log = log_of(outbox, queue_owner(outbox->access->queue, events->owner), events->path);
    if (TAILQ_EMPTY(&log->chunks))
        log->synced_offset = events->synced_offset;
    buffer_add(&add_chunk(log, events->number)->text, events->text.data, events->text.size);
    outbox->last_chunk = log->committed = log->doubtful = events->number;
    log->paused = true;
    set_due(outbox, log, 0);
}

bool outbox_await(struct owner *owner, const char *path, enum log_patience patience,
                  access_callback *callback, uint64_t id, uint64_t detail)
{
    struct user_log *log = strmap_get(&owner->logs, path);
    if (!log || wait_is_over(log, log->last, patience))
        return false;
    VEC_PUSH(&log->waiters, (struct log_waiter){log->last, patience, callback, id, detail});
    return true;
}

const char *outbox_failure(const struct owner *owner, const char *path)
{
    const struct user_log *log = strmap_get(&owner->logs, path);
    return log ? log->failure : NULL;
}

bool outbox_is_written(const struct outbox *outbox)
{
    const struct user_log *log = NULL;
    for (size_t at = 0; (log = intmap_next(&outbox->logs, &at));)
        if (!wait_is_over(log, log->last, PATIENCE_ONE_TRY))
            return false;
    return true;
}

static struct user_log *owned_log(const struct outbox *outbox, const struct owner *owner, uint64_t id)
{
    struct user_log *log = intmap_get(&outbox->logs, id);
    return log && log->owner == owner ? log : NULL;
}

bool outbox_handle(struct outbox *outbox, const struct owner *owner, const struct message *message,
                   struct error *err)
{
    struct user_log *log = NULL;
    switch (message->type) {
    case MSG_LOG_WRITTEN:
        if ((log = owned_log(outbox, owner, message->log_written.log)))
            on_written(outbox, log, message->log_written.last);
        return true;
    case MSG_LOG_SYNCED:
        if ((log = owned_log(outbox, owner, message->log_synced.log))) {
            if (log->written < message->log_synced.last)
                on_written(outbox, log, message->log_synced.last);
            on_synced(outbox, log, message->log_synced.last, message->log_synced.offset);
        }
        return true;
    case MSG_LOG_FAILED:
        if ((log = owned_log(outbox, owner, message->log_failed.log)))
            on_failed(outbox, log, &message->log_failed);
        return true;
    default:
        return message_unexpected(message, err);
    }
}

void outbox_agent_lost(struct outbox *outbox, const struct owner *owner)
{
    struct user_log *log = NULL;
    for (size_t at = 0; (log = strmap_next(&owner->logs, &at, NULL));)
        if (!TAILQ_EMPTY(&log->chunks))
            pause_for_replay(outbox, log);
}
