/* condor_run: runs a shell command as a job, waits, and passes on its output and its exit status. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/options/selection.h"
#include "client/client.h"
#include "eventlog/details.h"
#include "eventlog/follower.h"

enum {
    SIGNAL_CHECK_MS = 200,
    REMOVAL_PATIENCE_MS = 5000,
    STATUS_OF_SIGNAL = 128,
};

static const char usage[] =
    "Usage: %s [-u UNIVERSE] [-getenv] [-a SUBMIT_COMMAND]... \"SHELL COMMAND\"\n"
    "Runs the command as a job, and prints its output once it has ended.\n"
    "CONDOR_ARCH, CONDOR_OPSYS and CONDOR_REQUIREMENTS in the environment choose the machine.\n";

enum temporary {
    SCRIPT,
    DESCRIPTION,
    LOG,
    OUTPUT,
    ERRORS,
    TEMPORARY_COUNT,
};

struct errand {
    struct buffer script, commands;
    char *files[TEMPORARY_COUNT];
    sigset_t stoppers;
    int32_t cluster;
    bool wants_help, has_ended, was_removed;
    int status;
};

static void add_requirement(struct buffer *all, const char *variable, const char *attr)
{
    const char *value = getenv(variable);
    if (!value || !*value)
        return;
    buffer_add_text(all, all->size ? " && (" : "(");
    if (attr) {
        buffer_printf(all, "%s == ", attr);
        string_literal_print(value, all);
    } else {
        buffer_add_text(all, value);
    }
    buffer_add_char(all, ')');
}

/* Whatever is not one of these options belongs to the command, as in "condor_run ls -l". */
static bool parse(struct errand *errand, char **argv, struct error *err)
{
    for (argv++; *argv; argv++) {
        bool is_universe = option_is(*argv, "universe", 1);
        const char *joined_universe = errand->script.size ? NULL : text_after(*argv, "-u");
        if (is_universe || option_is(*argv, "append", 1)) {
            if (!argv[1])
                return error_set(err, ERROR_INVALID, "%s needs a value after it", *argv);
            buffer_printf(&errand->commands, "%s%s\n", is_universe ? "universe = " : "", *++argv);
        } else if (joined_universe) {
            buffer_printf(&errand->commands, "universe = %s\n", joined_universe);
        } else if (option_is(*argv, "getenv", 6)) {
            buffer_add_text(&errand->commands, "getenv = true\n");
        } else if (!errand->script.size && option_is(*argv, "help", 1)) {
            return errand->wants_help = true;
        } else {
            buffer_printf(&errand->script, "%s ", *argv);
        }
    }
    return errand->script.size ||
           error_set(err, ERROR_INVALID, "name a shell command to run; -help explains");
}

static bool write_files(struct errand *errand, struct error *err)
{
    static const char *const names[] = {"run", "submit", "log", "out", "error"};
    char **files = errand->files;
    for (size_t i = 0; i < TEMPORARY_COUNT; i++)
        files[i] = xasprintf(".condor_%s.%d", names[i], getpid());
    const char *shell = getenv("SHELL");
    AUTO_BUFFER struct buffer script = {0}, description = {0}, requirements = {0};
    buffer_printf(&script, "#!%s\n%s\n", shell && *shell ? shell : "/bin/sh", errand->script.data);
    add_requirement(&requirements, "CONDOR_REQUIREMENTS", NULL);
    add_requirement(&requirements, "CONDOR_ARCH", "Arch");
    add_requirement(&requirements, "CONDOR_OPSYS", "OpSys");
    buffer_printf(&description,
                  "executable = %s\nlog = %s\noutput = %s\nerror = %s\nrequirements = %s\n%squeue\n",
                  files[SCRIPT], files[LOG], files[OUTPUT], files[ERRORS], buffer_text(&requirements),
                  buffer_text(&errand->commands));
    return file_replace(files[SCRIPT], buffer_bytes(&script), 0700, err) &&
           file_replace(files[DESCRIPTION], buffer_bytes(&description), 0600, err) &&
           file_replace(files[LOG], (struct bytes){"", 0}, 0600, err);
}

/* In a child, so that what it prints on success stays out of the command's output. */
static bool submit(const struct errand *errand, struct error *err)
{
    pid_t child = fork();
    if (child == 0) {
        char name[] = "condor_submit", *argv[] = {name, errand->files[DESCRIPTION], NULL};
        _exit(freopen("/dev/null", "w", stdout) ? command_submit.run(2, argv) : 1);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_from_errno(err, "cannot run condor_submit");
    return !status || error_set(err, ERROR_INVALID, "the job was not submitted");
}

static void note(const struct log_record *record, void *context)
{
    struct errand *errand = context;
    int64_t number = 0;
    errand->cluster = record->job.cluster;
    errand->was_removed |= record->type == EVENT_ABORTED;
    errand->has_ended |= record->type == EVENT_TERMINATED || record->type == EVENT_ABORTED;
    if (record->type == EVENT_HELD) {
        AUTO_FREE char *reason = log_record_text(record, "\n\t");
        (void)fprintf(stderr, "WARNING: job " JOB_ID_FORMAT " is held, and waits to be released: %s\n",
                      JOB_ID_ARGS(record->job), reason ? reason : "");
    } else if (record->type == EVENT_TERMINATED && log_record_number(record, "(signal ", &number)) {
        (void)fprintf(stderr, "Condor job killed by signal %d.\n", (int)number);
        errand->status = STATUS_OF_SIGNAL + (int)(number % STATUS_OF_SIGNAL);
    } else if (record->type == EVENT_TERMINATED && log_record_number(record, "(return value ", &number)) {
        errand->status = (int)number;
    }
}

static bool await_end(struct errand *errand, struct error *err)
{
    CLEANUP(log_follower_free) struct log_follower *log = log_follower_open(errand->files[LOG], err);
    while (log && log_follower_drain(log, note, errand, err)) {
        if (errand->has_ended)
            return !errand->was_removed || error_set(err, ERROR_INVALID, "The job was aborted");
        if (!errand->cluster)
            return error_set(err, ERROR_INVALID,
                             "the job was queued, but cannot be followed: leave 'log' unset");
        int number = sigtimedwait(&errand->stoppers, NULL, &(struct timespec){0});
        if (number > 0)
            return error_set(err, ERROR_INVALID, "Killed by SIG%s.", sigabbrev_np(number));
        log_follower_wait(log, SIGNAL_CHECK_MS);
    }
    return false;
}

static bool pass_on(const char *path, int to, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    char chunk[64 * 1024];
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0 && fd_write_all(to, chunk, (size_t)got))
        continue;
    return !got || error_from_errno(err, "cannot pass on the job's '%s'", path);
}

static void remove_job(int32_t cluster)
{
    struct error err;
    AUTO_FREE char *target = xasprintf("%d", cluster);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    AUTO_CHANNEL struct channel *channel = config ? client_open_access(config, NULL, NULL, &err) : NULL;
    struct msg_acted result;
    if (!channel ||
        !client_act(channel, &(struct msg_act){.action = ACTION_REMOVE, .targets = target}, &result, &err))
        (void)fprintf(stderr, "WARNING: cluster %s may still be in the queue: %s\n", target, err.text);
}

/* The log is written to until the removal is in it, and would come back if it went before that. */
static void abandon(struct errand *errand)
{
    struct error ignored;
    remove_job(errand->cluster);
    CLEANUP(log_follower_free) struct log_follower *log = log_follower_open(errand->files[LOG], &ignored);
    for (int64_t deadline = clock_steady_ms() + REMOVAL_PATIENCE_MS;
         log && log_follower_drain(log, note, errand, &ignored) && !errand->has_ended &&
         clock_steady_ms() < deadline;)
        log_follower_wait(log, SIGNAL_CHECK_MS);
}

static bool perform(struct errand *errand, struct error *err)
{
    static const int stoppers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    (void)sigemptyset(&errand->stoppers);
    for (size_t i = 0; i < COUNT_OF(stoppers); i++)
        (void)sigaddset(&errand->stoppers, stoppers[i]);
    (void)sigprocmask(SIG_BLOCK, &errand->stoppers, NULL);

    bool ok = write_files(errand, err) && submit(errand, err) && await_end(errand, err) &&
              pass_on(errand->files[OUTPUT], STDOUT_FILENO, err) &&
              pass_on(errand->files[ERRORS], STDERR_FILENO, err);
    if (errand->cluster && !errand->has_ended)
        abandon(errand);
    for (size_t i = 0; i < TEMPORARY_COUNT; i++) {
        (void)unlink(errand->files[i]);
        free(errand->files[i]);
    }
    return ok;
}

static int run(int argc, char **argv)
{
    (void)argc;
    struct errand errand = {0};
    struct error err;
    bool ok = parse(&errand, argv, &err) && (errand.wants_help || perform(&errand, &err));
    if (errand.wants_help)
        (void)printf(usage, argv[0]);
    buffer_release(&errand.script);
    buffer_release(&errand.commands);
    return ok ? errand.status : command_fail(&err);
}

const struct command command_run = {
    .name = "run",
    .htcondor_name = "condor_run",
    .summary = "Run a shell command as a job, and wait for its output",
    .run = run,
};
