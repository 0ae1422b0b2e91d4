/* plugin.c: the plugin's process, and the two files through which it is spoken to. */
#include "transfer/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/text.h"
#include "classad/reader.h"
#include "transfer/layout.h"
#include "transfer/url.h"

enum {
    POLL_MS = 20,
    MOST_SAID_BYTES = 600,
    RESULT_BYTES_PER_FILE = 64 << 10,
    EXEC_FAILED = 127,
    SUBCODE_SHIFT = 8, /* HTCondor's subcodes are wait statuses */
};

struct ending {
    int status;
    bool ran_out_of_time;
    struct buffer said; /* the first of its standard output and error */
};

static void ending_release(struct ending *ending)
{
    buffer_release(&ending->said);
}

/* After a fork among threads, so nothing here may allocate. */
static _Noreturn void become_plugin(char *const *argv, char *const *envp, const char *sandbox, int output,
                                    pid_t parent)
{
    static const sigset_t none;
    static const char complaint[] = "it cannot be executed";
    (void)setsid();
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)umask(S_IWGRP | S_IWOTH);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    if (getppid() == parent && chdir(sandbox) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0) {
        descriptors_close_from(STDERR_FILENO + 1);
        (void)execve(argv[0], argv, envp);
    }
    (void)fd_write_all(STDERR_FILENO, complaint, sizeof complaint - 1);
    _exit(EXEC_FAILED);
}

/* The machine's settings for proxies and certificates reach it, and those of the daemons do not. */
static struct strings environment_of(const char *sandbox)
{
    struct strings variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!text_after_nocase(*variable, "_CONDOR_") && !text_after(*variable, "CONDOR_"))
            strings_add(&variables, *variable);
    VEC_PUSH(&variables, xasprintf("_CONDOR_JOB_AD=%s/" SANDBOX_JOB_AD, sandbox));
    VEC_PUSH(&variables, xasprintf("_CONDOR_MACHINE_AD=%s/" SANDBOX_MACHINE_AD, sandbox));
    VEC_PUSH(&variables, xasprintf("_CONDOR_SCRATCH_DIR=%s", sandbox));
    VEC_PUSH(&variables, NULL);
    return variables;
}

/* Returns whether there may be more. */
static bool listen_once(int fd, int timeout_ms, struct buffer *said)
{
    if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout_ms) <= 0)
        return true;
    char chunk[4096];
    ssize_t got = read(fd, chunk, sizeof chunk);
    buffer_add(said, chunk, MIN((size_t)MAX(got, 0), MOST_SAID_BYTES - said->size));
    return got != 0;
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static void await_end(struct transfer *transfer, pid_t pid, int output, int64_t seconds,
                      struct ending *ending)
{
    int64_t began = clock_steady_ms();
    /* Its output closes a moment before it can be waited for, unless it closed that itself. */
    for (int pause_ms = 0; !has_ended(pid) && !transfer->cancelled && !ending->ran_out_of_time;) {
        if (pause_ms || !listen_once(output, POLL_MS, &ending->said)) {
            pause_ms = MIN(pause_ms + 1, POLL_MS);
            (void)poll(NULL, 0, pause_ms);
        }
        ending->ran_out_of_time = seconds && (clock_steady_ms() - began) / 1000 >= seconds;
    }
    (void)listen_once(output, 0, &ending->said);
    (void)kill(pid, SIGKILL);
    (void)kill(-pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &ending->status, 0));
}

static bool execute(struct transfer *transfer, const struct plugin_run *run, const char *const *argv,
                    struct ending *ending, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot start the plugin '%s'", argv[0]);
    AUTO_FD int reading = ends[0], writing = ends[1];
    AUTO_STRINGS struct strings environment = environment_of(run->sandbox);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_plugin((char *const *)argv, environment.items, run->sandbox, writing, parent);
    if (pid < 0)
        return error_from_errno(err, "cannot start the plugin '%s'", argv[0]);
    fd_release(&writing);
    await_end(transfer, pid, reading, run->limits.seconds, ending);
    return true;
}

/* "why" is the plugin's own account, or NULL. */
static void note_failure(struct transfer *transfer, const struct plugin_run *run, const char *url,
                         const char *why, const struct ending *ending)
{
    AUTO_BUFFER struct buffer text = {0}, shown = {0};
    buffer_printf(&text, "cannot %s %s : ", transfer->is_output ? "upload to" : "download", url);
    const char *name = basename(run->program);
    if (ending->ran_out_of_time)
        buffer_printf(&text, "%s took more than MAX_FILE_TRANSFER_PLUGIN_LIFETIME, %lld s", name,
                      (long long)run->limits.seconds);
    else if (why)
        buffer_add_text(&text, why);
    else if (WIFSIGNALED(ending->status))
        buffer_printf(&text, "%s was killed by signal %d", name, WTERMSIG(ending->status));
    else
        buffer_printf(&text, "%s exited with code %d and no result", name, WEXITSTATUS(ending->status));
    if (!why && ending->said.size)
        buffer_printf(&text, ": %s", text_trim(ending->said.data));
    url_redact(buffer_text(&text), &shown);

    struct error trouble;
    error_set(&trouble, ERROR_SYSTEM, "%s", buffer_text(&shown));
    trouble.os_errno = ending->ran_out_of_time       ? ETIME
                       : WIFSIGNALED(ending->status) ? WTERMSIG(ending->status)
                                                     : WEXITSTATUS(ending->status) << SUBCODE_SHIFT;
    transfer->trouble_is_plugins |= !transfer->has_trouble;
    transfer_note_trouble(transfer, &trouble);
}

struct results {
    struct strmap succeeded; /* by URL; the values mean nothing */
    struct classad *first_failure;
};

static bool take_result(struct classad *ad, void *context)
{
    struct results *results = context;
    if (classad_get_bool(ad, ATTR("TransferSuccess"), false))
        strmap_put(&results->succeeded, classad_get_string(ad, ATTR("TransferUrl"), ""), results);
    else if (!results->first_failure)
        results->first_failure = classad_ref(ad);
    return true;
}

static void judge_results(struct transfer *transfer, const struct plugin_run *run, const char *path,
                          const struct ending *ending)
{
    struct error err;
    AUTO_BUFFER struct buffer text = {0};
    struct results results = {0};
    if (file_read(path, run->count * RESULT_BYTES_PER_FILE, &text, &err))
        (void)classad_read_all(buffer_bytes(&text), classad_guess_format(buffer_bytes(&text)), path,
                               take_result, &results, &err);
    AUTO_AD struct classad *failure = results.first_failure;
    /* Some plugins do not repeat the URL exactly, so it is the number of results that must be right. */
    bool is_short = MAP_COUNT(&results.succeeded) < run->count;
    size_t first = 0;
    while (first + 1 < run->count && strmap_get(&results.succeeded, run->files[first].url))
        first++;
    strmap_release(&results.succeeded);

    errno = failure ? (int)classad_get_int(failure, ATTR(PLUGIN_LOCAL_ERRNO), 0) : 0;
    if (errno) {
        error_from_errno(&err, "cannot %s '%s'", transfer->is_output ? "read" : "write",
                         run->files[first].path);
        transfer_note_trouble(transfer, &err);
    } else if (failure || is_short || ending->status) {
        note_failure(transfer, run, run->files[first].url,
                     failure ? classad_get_string(failure, ATTR("TransferError"), NULL) : NULL, ending);
    }
}

static void print_requests(const struct plugin_run *run, struct buffer *out)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_int(ad, ATTR(PLUGIN_STALL_SECONDS), run->limits.stall_seconds);
    classad_set_int(ad, ATTR(PLUGIN_RETRIES), run->limits.retries);
    for (size_t i = 0; i < run->count; i++) {
        classad_set_string(ad, ATTR("Url"), run->files[i].url);
        classad_set_string(ad, ATTR("LocalFileName"), run->files[i].path);
        classad_print_new(ad, out);
        buffer_add_char(out, '\n');
    }
}

/* For its user alone, since URLs may hold secrets. */
static bool make_file(char *template, struct bytes contents, struct error *err)
{
    AUTO_FD int fd = mkostemp(template, O_CLOEXEC);
    return (fd >= 0 && fd_write_all(fd, contents.data, contents.size)) ||
           error_from_errno(err, "cannot write '%s'", template);
}

static bool run_for_all(struct transfer *transfer, const struct plugin_run *run, struct error *err)
{
    AUTO_FREE char *requests_path = path_join(run->sandbox, ".condor_plugin_in.XXXXXX");
    AUTO_FREE char *results_path = path_join(run->sandbox, ".condor_plugin_out.XXXXXX");
    AUTO_BUFFER struct buffer requests = {0};
    print_requests(run, &requests);
    const char *argv[] = {run->program, "-infile",    requests_path,
                          "-outfile",   results_path, transfer->is_output ? "-upload" : NULL,
                          NULL};
    __attribute__((cleanup(ending_release))) struct ending ending = {0};
    bool has_run = make_file(requests_path, buffer_bytes(&requests), err) &&
                   make_file(results_path, (struct bytes){"", 0}, err) &&
                   execute(transfer, run, argv, &ending, err);
    if (has_run && !transfer->cancelled)
        judge_results(transfer, run, results_path, &ending);
    (void)unlink(requests_path);
    (void)unlink(results_path);
    return has_run;
}

static bool run_for_each(struct transfer *transfer, const struct plugin_run *run, struct error *err)
{
    for (size_t i = 0; i < run->count && !transfer_is_futile(transfer) && !transfer->cancelled; i++) {
        const struct plugin_file *file = &run->files[i];
        const char *argv[] = {run->program + 1, transfer->is_output ? file->path : file->url,
                              transfer->is_output ? file->url : file->path, NULL};
        __attribute__((cleanup(ending_release))) struct ending ending = {0};
        if (!execute(transfer, run, argv, &ending, err))
            return false;
        if (ending.status && !transfer->cancelled)
            note_failure(transfer, run, file->url, NULL, &ending);
    }
    return true;
}

bool plugin_run(struct transfer *transfer, const struct plugin_run *run, struct error *err)
{
    if (!(*run->program == PLUGIN_SINGLE_FILE_MARK ? run_for_each(transfer, run, err)
                                                   : run_for_all(transfer, run, err)))
        transfer_note_trouble(transfer, err);
    return transfer_advance(transfer, err);
}
