#include "access/history/history_file.h"

#include "access/history/history_file_writer.h"
#include "access/journal.h"
#include "base/file.h"
#include "base/log.h"
#include "service/alarm.h"
#include "service/workers.h"

enum {
    GATHER_MS = 100, /* so that many jobs share a sync */
    RETRY_MS = 2000
};

struct history_file {
    struct task page;
    struct access *access;
    struct workers *worker;
    struct alarm *alarm;
    int64_t needs_from;
    bool is_wanted, is_failing;

    /* The thread has these while it writes a page. */
    struct history_writer writer;
    bool is_written, has_more;
    struct error failure;
};

static bool is_set(const struct history_file *file)
{
    return *config_string(file->access->service->config, KNOB_HISTORY);
}

static void write_page(struct task *task)
{
    struct history_file *file = (struct history_file *)task;
    file->is_written = history_writer_continue(&file->writer, &file->has_more, &file->failure);
}

static void after_page(struct task *task)
{
    struct history_file *file = (struct history_file *)task;
    if (!file->is_written && !file->is_failing)
        log_error("HISTORY: %s; its jobs wait in the database", file->failure.text);
    else if (file->is_written && file->is_failing)
        log_info("HISTORY can be written again");
    file->is_failing = !file->is_written;
    if (file->needs_from != file->writer.mark.position)
        journal_trim_soon(file->access->journal);
    file->needs_from = file->writer.mark.position;
    if (file->is_failing || file->has_more || file->is_wanted)
        alarm_within(file->alarm, file->is_failing ? RETRY_MS : file->has_more ? 0 : GATHER_MS);
}

static void configure(struct history_file *file)
{
    const struct config *config = file->access->service->config;
    free(file->writer.path);
    file->writer.path = xstrdup(config_string(config, KNOB_HISTORY));
    file->writer.max_bytes = config_int(config, KNOB_MAX_HISTORY_LOG);
    file->writer.rotations = MAX(config_int(config, KNOB_MAX_HISTORY_ROTATIONS), 1);
}

static void start_page(void *context)
{
    struct history_file *file = context;
    if (history_file_is_busy(file))
        return;
    file->is_wanted = false;
    configure(file);
    workers_start(file->worker, &file->page);
}

struct history_file *history_file_new(struct access *access, const char *database_path)
{
    struct history_file *file = NEW(struct history_file);
    file->page = (struct task){.run = write_page, .done = after_page};
    file->access = access;
    file->worker = workers_new(access->service->loop);
    file->alarm = alarm_new(access->service->loop, start_page, file);
    file->writer.database_path = xstrdup(database_path);
    file->writer.mark_path = path_join(config_string(access->service->config, KNOB_SPOOL), "history_mark");
    /* Before any job can leave. A failure comes again, and is logged, with the first page. */
    configure(file);
    (void)history_writer_begin(&file->writer, &file->failure);
    history_file_update(file);
    return file;
}

void history_file_free(struct history_file *file)
{
    alarm_free(file->alarm);
    if (history_file_is_busy(file))
        return;
    workers_free(file->worker);
    history_writer_release(&file->writer);
    free(file);
}

void history_file_update(struct history_file *file)
{
    if (!is_set(file) && !*file->writer.path)
        return;
    file->is_wanted = true;
    if (!file->is_failing)
        alarm_within(file->alarm, *file->writer.path ? GATHER_MS : 0);
}

bool history_file_is_busy(const struct history_file *file)
{
    return workers_are_busy(file->worker);
}

int64_t history_file_needs_from(const struct history_file *file)
{
    return is_set(file) ? file->needs_from : INT64_MAX;
}
