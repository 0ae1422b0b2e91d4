#include "cli/run/errand.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/signal_name.h"
#include "cli/outcome/await.h"
#include "cli/outcome/jobs.h"
#include "cli/progress.h"
#include "cli/submit/jobs.h"
#include "client/json_text.h"
#include "eventlog/details.h"
#include "eventlog/follower.h"

enum {
    LONGEST_PAUSE_MS = 50,
    REMOVAL_PATIENCE_MS = 5000,
    BAR_WIDTH = 24,
    CHUNK_BYTES = 64 * 1024,
    STREAMS = 2,
};

static const char *const stream_names[STREAMS] = {"output", "error"};

struct task {
    struct ending ending;
    bool has_started;
};

struct outing {
    struct errand *errand;
    const struct config *config;
    char folder[32]; /* in the current directory, which a shared file system shows to the job too */
    DIR *files;
    sigset_t stoppers;
    struct log_follower *log;
    struct progress progress;
    struct task *tasks;
    size_t count, ended;
    size_t current;             /* the job whose output is passed on; later ones wait their turn */
    off_t passed[STREAMS];      /* of its files */
    bool is_logged, is_in_line; /* the second: the last output lacked its newline */
};

static void take_owner(uid_t uid, gid_t gid, void *context)
{
    const struct outing *outing = context;
    (void)!fchownat(dirfd(outing->files), "log", uid, gid, AT_SYMLINK_NOFOLLOW);
    (void)!fchownat(dirfd(outing->files), "run", uid, gid, AT_SYMLINK_NOFOLLOW);
    (void)!fchown(dirfd(outing->files), uid, gid);
}

static void amend(struct classad *job, size_t proc, void *context)
{
    const struct errand *errand = ((const struct outing *)context)->errand;
    if (errand->amend)
        errand->amend(job, proc, errand->context);
}

static bool make_file(const struct outing *outing, const char *name, const char *text, mode_t mode,
                      struct error *err)
{
    AUTO_FD int fd = openat(dirfd(outing->files), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return (fd >= 0 && fd_write_all(fd, text, strlen(text))) ||
           error_from_errno(err, "cannot write '%s/%s'", outing->folder, name);
}

static bool submit(struct outing *outing, struct error *err)
{
    struct errand *errand = outing->errand;
    const char *folder = outing->folder;
    if (!mkdtemp(outing->folder) || !(outing->files = opendir(folder)))
        return error_from_errno(err, "the job's output needs a current directory that you can write to");
    if (!make_file(outing, "log", "", 0600, err) ||
        (errand->script && !make_file(outing, "run", errand->script, 0700, err)))
        return false;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "log = %s/log\nMY." ERRAND_MARK " = true\n", folder);
    for (size_t i = 0; i < STREAMS; i++)
        buffer_printf(&text, "%s = %s/$(Process).%s\nstream_%s = %s\n", stream_names[i], folder,
                      stream_names[i], stream_names[i], errand->streams ? "true" : "false");
    if (errand->script)
        buffer_printf(&text, "executable = %s/run\n", folder);
    buffer_add_text(&text, errand->description);
    const struct submit_request request = {
        .text = text.data, .style = STYLE_SILENT, .waits = true, .maker = {take_owner, amend, outing}};
    if (!submit_jobs(&request, outing->config, &errand->verdict.cluster, err))
        return error_prefix(err, "the job was not submitted");
    AUTO_FREE char *log = path_join(folder, "log");
    return (outing->log = log_follower_open(log, err));
}

static void remove_jobs(const struct outing *outing, int32_t proc, const char *reason)
{
    struct error err;
    if (!jobs_remove(outing->config, NULL, NULL, (struct job_id){outing->errand->verdict.cluster, proc},
                     reason, &err))
        (void)fprintf(stderr, "WARNING: %s\n", err.text);
}

static void note_hold(struct outing *outing, const struct log_record *record)
{
    int64_t code = 0;
    bool gives_up = outing->errand->gives_up && log_record_number(record, "\n\tCode ", &code) &&
                    code != HOLD_USER_REQUEST;
    AUTO_FREE char *reason = log_record_text(record, "\n\t");
    progress_clear(&outing->progress);
    tell_of_hold(record->job, gives_up ? "is given up" : "waits to be released", reason);
    if (gives_up)
        remove_jobs(outing, record->job.proc, "it was held");
}

static void note(const struct log_record *record, void *context)
{
    struct outing *outing = context;
    size_t proc = (size_t)record->job.proc;
    outing->is_logged = true;
    if (proc >= outing->count || outing->tasks[proc].ending.way)
        return;
    struct task *task = &outing->tasks[proc];
    if (record->type == EVENT_HELD)
        note_hold(outing, record);
    if (record->type == EVENT_EXECUTE && task->has_started && proc == outing->current &&
        (outing->passed[0] || outing->passed[1])) {
        progress_clear(&outing->progress);
        (void)fprintf(stderr, "WARNING: job " JOB_ID_FORMAT " starts again, and so does its output\n",
                      JOB_ID_ARGS(record->job));
        outing->passed[0] = outing->passed[1] = 0;
    }
    task->has_started |= record->type == EVENT_EXECUTE;
    task->ending = ending_of_event(record);
    if (task->ending.way) {
        outing->ended++;
        verdict_add(&outing->errand->verdict, task->ending);
    }
}

/* Passes on what the file has gained, into "kept" if that is given. It is opened each time, since a transfer
 * may replace it. */
static bool pass_on(struct outing *outing, size_t stream, struct buffer *kept, struct error *err)
{
    AUTO_FREE char *name = xasprintf("%zu.%s", outing->current, stream_names[stream]);
    AUTO_FD int fd = openat(dirfd(outing->files), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0)
        return errno == ENOENT || error_from_errno(err, "cannot read the job's %s", stream_names[stream]);
    char chunk[CHUNK_BYTES];
    int to = stream ? STDERR_FILENO : STDOUT_FILENO;
    for (ssize_t got = 1; got && outing->passed[stream] < file.st_size; outing->passed[stream] += got) {
        progress_clear(&outing->progress);
        got = pread(fd, chunk, sizeof chunk, outing->passed[stream]);
        if (got < 0 || (!kept && !fd_write_all(to, chunk, (size_t)got)))
            return error_from_errno(err, "cannot pass on the job's %s", stream_names[stream]);
        if (kept)
            buffer_add(kept, chunk, (size_t)got);
        else if (got && isatty(to))
            outing->is_in_line = chunk[got - 1] != '\n';
    }
    return true;
}

static void print_member(const char *name, struct bytes text)
{
    json_t *value = json_of_bytes(text);
    (void)printf(", \"%s\": ", name);
    (void)json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

static bool print_json(struct outing *outing, struct error *err)
{
    (void)putchar('{');
    ending_print_json(outing->tasks[outing->current].ending);
    if (outing->errand->lines)
        print_member("line", bytes_of_text(outing->errand->lines->items[outing->current]));
    for (size_t i = 0; i < STREAMS; i++) {
        AUTO_BUFFER struct buffer text = {0};
        if (!pass_on(outing, i, &text, err))
            return false;
        print_member(stream_names[i], buffer_bytes(&text));
    }
    return (puts("}") >= 0 && fflush(stdout) == 0) || error_from_errno(err, "cannot write the output");
}

static bool pass_on_in_order(struct outing *outing, struct error *err)
{
    const struct errand *errand = outing->errand;
    for (; outing->current < outing->count; outing->current++) {
        bool has_ended = outing->tasks[outing->current].ending.way;
        if (!has_ended && !errand->streams)
            return true;
        if (errand->as_json ? !print_json(outing, err)
                            : !pass_on(outing, 0, NULL, err) || !pass_on(outing, 1, NULL, err))
            return false;
        if (!has_ended)
            return true;
        outing->passed[0] = outing->passed[1] = 0;
    }
    return true;
}

static void show_progress(struct outing *outing)
{
    const struct errand *errand = outing->errand;
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < outing->ended * BAR_WIDTH / outing->count ? '#' : '-';
    if (errand->lines && !outing->is_in_line && !errand->as_json)
        progress_show(&outing->progress, "[%s] %zu of %zu done, %zu failed", bar, outing->ended,
                      outing->count, errand->verdict.failures.count);
    else if (!errand->lines && errand->streams && !outing->tasks->has_started && !outing->is_in_line)
        progress_show(&outing->progress, "Waiting for a machine; 'kuntur why %d.0' says why",
                      errand->verdict.cluster);
    else
        progress_clear(&outing->progress);
}

static bool follow(struct outing *outing, struct error *err)
{
    for (int64_t began = clock_steady_ms(); log_follower_drain(outing->log, note, outing, err);) {
        if (!outing->is_logged)
            return error_set(err, ERROR_INVALID,
                             "the job was queued, but cannot be followed: leave 'log' unset");
        bool is_passed = pass_on_in_order(outing, err);
        if (is_passed && outing->current == outing->count)
            return true;
        show_progress(outing);
        struct timespec pause = pause_after(clock_steady_ms() - began, LONGEST_PAUSE_MS);
        int number = sigtimedwait(&outing->stoppers, NULL, &pause);
        if (number > 0) {
            outing->errand->stopped_by = number;
            return error_set(err, ERROR_INVALID, "Killed by SIG%s.", signal_name(number));
        }
        if (!is_passed)
            return false;
    }
    return false;
}

/* Files are written to until the removal is in the log, and would come back if they went before that. */
static void abandon(struct outing *outing)
{
    remove_jobs(outing, -1, "the command that waited for it was stopped");
    for (int64_t began = clock_steady_ms();
         outing->is_logged && log_follower_drain(outing->log, note, outing, &(struct error){0}) &&
         outing->ended < outing->count && clock_steady_ms() < began + REMOVAL_PATIENCE_MS;) {
        struct timespec pause = pause_after(clock_steady_ms() - began, LONGEST_PAUSE_MS);
        (void)nanosleep(&pause, NULL);
    }
}

static void remove_folder(struct outing *outing)
{
    rewinddir(outing->files);
    for (const struct dirent *entry; (entry = readdir(outing->files));)
        (void)unlinkat(dirfd(outing->files), entry->d_name, 0);
    (void)closedir(outing->files);
    (void)rmdir(outing->folder);
}

static void block_stoppers(sigset_t *set)
{
    static const int stoppers[] = {SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    (void)sigemptyset(set);
    for (size_t i = 0; i < COUNT_OF(stoppers); i++)
        (void)sigaddset(set, stoppers[i]);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        (void)sigaddset(set, SIGHUP);
    (void)sigprocmask(SIG_BLOCK, set, NULL);
}

bool errand_perform(struct errand *errand, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load("SUBMIT", err);
    if (!config)
        return false;
    struct outing outing = {.errand = errand,
                            .config = config,
                            .folder = ".kuntur-run-XXXXXX",
                            .progress = progress_begin(),
                            .count = errand->lines ? errand->lines->count : 1};
    outing.tasks = xcalloc(outing.count, sizeof *outing.tasks);
    block_stoppers(&outing.stoppers);
    bool ok = submit(&outing, err) && follow(&outing, err);
    progress_clear(&outing.progress);
    if (outing.log && outing.ended < outing.count)
        abandon(&outing);
    log_follower_free(outing.log);
    if (outing.files)
        remove_folder(&outing);
    free(outing.tasks);
    return ok;
}

int errand_status(const struct errand *errand, int if_removed)
{
    if (!errand->verdict.failures.count)
        return 0;
    struct ending ending = *errand->verdict.failures.items;
    if (ending.way == ENDED_BY_EXIT)
        return ending.number;
    return ending.way == ENDED_BY_SIGNAL ? STATUS_OF_SIGNAL + ending.number % STATUS_OF_SIGNAL : if_removed;
}
