#include "inside/launcher.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/pack.h"
#include "inside/child.h"
#include "inside/entry.h"
#include "inside/session.h"

static bool receive_words(struct line *door, enum parcel_kind kind, struct strings *words, struct error *err)
{
    struct parcel parcel;
    if (!line_expect(door, kind, &parcel, err))
        return false;
    parcel_read_words(parcel.bytes, words);
    return true;
}

/* The job's variables go on top of the image's. */
static void set_variables(const struct strings *variables)
{
    VEC_FOREACH (variable, variables) {
        char *value = strchr(*variable, '=');
        if (value) {
            *value = '\0';
            (void)setenv(*variable, value + 1, true);
        }
    }
    AUTO_FREE char *path = xasprintf("%s:" LAUNCHER_DIRECTORY, getenv("PATH") ?: USUAL_PATH);
    (void)setenv("PATH", path, true);
}

/* The request is the working directory, and then the command. */
static pid_t start_job(struct line *door, struct error *err)
{
    struct child child = {0};
    struct parcel parcel;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (!line_expect(door, PARCEL_DESCRIPTOR, &parcel, err))
            return 0;
        child.streams[stream] = fd_take(&door->passed_fd);
    }
    AUTO_STRINGS struct strings variables = {0}, words = {0};
    if (!receive_words(door, PARCEL_VARIABLES, &variables, err) ||
        !receive_words(door, PARCEL_REQUEST, &words, err))
        return 0;
    if (words.count < 2) {
        error_fill(err, ERROR_INVALID, "the job has no executable, and its image names no command");
        return 0;
    }
    if (chdir(words.items[0]) < 0) {
        error_fill_from_errno(err, "Cannot access initial working directory %s", words.items[0]);
        return 0;
    }
    (void)setenv("PWD", words.items[0], true);
    set_variables(&variables);
    VEC_PUSH(&words, NULL);
    child.program = words.items[1];
    child.argv = words.items + 1;
    child.environment = environ;
    return child_start(&child, err);
}

static void start_session(struct line *door, pid_t job)
{
    if (fork() != 0)
        return;
    AUTO_LINE struct line stream = line_of(fd_take(&door->passed_fd));
    AUTO_FREE char *pid = xasprintf("%d", job);
    line_close(door);
    session_serve(&stream, pid);
    _exit(EXIT_SUCCESS);
}

static void report(struct line *door, int wait_status)
{
    struct rusage used = {0};
    (void)getrusage(RUSAGE_CHILDREN, &used);
    AUTO_BUFFER struct buffer usage = {0};
    pack_int(&usage, used.ru_utime.tv_sec * 1000000 + used.ru_utime.tv_usec);
    pack_int(&usage, used.ru_stime.tv_sec * 1000000 + used.ru_stime.tv_usec);
    pack_int(&usage, used.ru_maxrss);
    (void)line_send(door, (struct parcel){PARCEL_EXIT, wait_status, buffer_bytes(&usage)});
}

static void attend(struct line *door, int signals, pid_t job)
{
    for (;;) {
        struct pollfd watched[] = {{signals, POLLIN, 0}, {door->fd, POLLIN, 0}};
        (void)poll(watched, COUNT_OF(watched), -1);
        (void)signals_next(signals);
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == job) {
                report(door, status);
                return;
            }
        }
        struct parcel parcel;
        struct error lost;
        if (!watched[1].revents)
            continue;
        if (!line_receive(door, &parcel, &lost))
            return;
        if (parcel.kind == PARCEL_SIGNAL)
            (void)kill(job, (int)parcel.number);
        else if (parcel.kind == PARCEL_ENTER)
            start_session(door, job);
    }
}

int launcher_main(const char *sandbox)
{
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    AUTO_FD int signals = signals_watch(true);
    AUTO_LINE struct line door = door_open(sandbox);
    if (!line_send(&door, (struct parcel){.kind = PARCEL_LAUNCHER}))
        return EXIT_FAILURE;
    struct error err;
    pid_t job = start_job(&door, &err);
    if (!job) {
        line_fail(&door, &err);
        return EXIT_FAILURE;
    }
    attend(&door, signals, job);
    (void)kill(-job, SIGKILL);
    return EXIT_SUCCESS;
}
