#include "inside/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "inside/child.h"
#include "keeper_protocol/orders.h"
#include "transfer/layout.h"

/* Each session has a shared lock on it. It is empty until the first has. */
#define SESSIONS_FILE SANDBOX_TMP "/.sessions"

enum {
    FIRST_SESSION_PATIENCE_MS = 180000,
    LOOK_EVERY_US = 100000,
    /* A terminal holds less, and a process that was left behind might write to it for ever. */
    MOST_LAST_READS = 32
};

struct session {
    struct line *line;
    int streams[3]; /* our ends; with a terminal, the first two are copies of it */
    int terminal;   /* kept to the end, since closing it hangs up; -1 with pipes */
    bool is_terminal;
    pid_t pid;
    bool has_ended;
    int wait_status;
    struct buffer input;
    bool input_has_ended;
    int64_t credit_due;
};

static int open_sessions_file(void)
{
    AUTO_FREE char *path = path_join(getenv(SCRATCH_VARIABLE) ?: ".", SESSIONS_FILE);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

int sessions_await(void)
{
    AUTO_FD int fd = open_sessions_file();
    int64_t until = clock_steady_ms() + FIRST_SESSION_PATIENCE_MS;
    struct stat file;
    while (fstat(fd, &file) == 0 && !file.st_size && clock_steady_ms() < until)
        (void)usleep(LOOK_EVERY_US);
    return TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void set_window(const struct session *session, int64_t size)
{
    struct winsize window = {.ws_row = (unsigned short)(size >> WINDOW_ROWS_SHIFT),
                             .ws_col = (unsigned short)size};
    (void)ioctl(session->terminal, TIOCSWINSZ, &window);
}

static bool open_terminal(struct session *session, struct child *child, int64_t size, struct error *err)
{
    int fd = session->terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || unlockpt(fd) < 0 || !(child->terminal = ptsname(fd)) ||
        (session->streams[STDIN_FILENO] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0 ||
        (session->streams[STDOUT_FILENO] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_from_errno(err, "cannot open a terminal on the job's machine");
    set_window(session, size);
    return true;
}

static bool open_pipes(struct session *session, struct child *child, struct error *err)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_from_errno(err, "cannot create a pipe on the job's machine");
        session->streams[stream] = ends[stream == STDIN_FILENO];
        child->streams[stream] = ends[stream != STDIN_FILENO];
        (void)fcntl(session->streams[stream], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static void close_streams(int streams[3])
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        fd_release(&streams[stream]);
}

static char *choose_shell(const char *choices)
{
    AUTO_STRINGS struct strings shells = {0};
    strings_split(&shells, choices, ",");
    VEC_FOREACH (shell, &shells)
        if (access(*shell, X_OK) == 0)
            return xstrdup(*shell);
    return xstrdup("/bin/sh");
}

static void welcome(const struct session *session)
{
    const char *end = session->is_terminal ? "\r\n" : "\n";
    AUTO_FREE char *text =
        xasprintf("Welcome to %s!%sYour condor job is running with pid(s) %s.%s",
                  getenv("_CONDOR_SLOT_NAME") ?: "the job", end, getenv("_CONDOR_JOB_PIDS") ?: "", end);
    (void)line_send(session->line, (struct parcel){.kind = PARCEL_DATA, .bytes = bytes_of_text(text)});
}

static bool start(struct session *session, struct error *err)
{
    struct parcel request;
    AUTO_STRINGS struct strings words = {0};
    if (!line_expect(session->line, PARCEL_REQUEST, &request, err))
        return false;
    parcel_read_words(request.bytes, &words);
    if (words.count < SHELL_WORD_COUNT)
        return error_set(err, ERROR_INVALID, "the request for a shell is incomplete");
    session->is_terminal = *words.items[SHELL_TERMINAL];
    AUTO_FREE char *shell = choose_shell(words.items[SHELL_CHOICES]);
    AUTO_FREE char *as_login = xasprintf("-%s", basename(shell));
    char *command = words.items[SHELL_COMMAND];
    char *argv[] = {*command ? shell : as_login, *command ? "-c" : NULL, command, NULL};
    (void)setenv("SHELL", shell, true);
    if (session->is_terminal)
        (void)setenv("TERM", words.items[SHELL_TERMINAL], true);

    struct child child = {.program = shell, .argv = argv, .environment = environ, .streams = {-1, -1, -1}};
    if (session->is_terminal ? open_terminal(session, &child, request.number, err)
                             : open_pipes(session, &child, err))
        session->pid = child_start(&child, err);
    close_streams(child.streams);
    if (session->pid && !*command)
        welcome(session);
    return session->pid;
}

/* Returns false once the caller is gone. */
static bool hear_caller(struct session *session)
{
    struct parcel parcel;
    struct error lost;
    if (!line_receive(session->line, &parcel, &lost))
        return false;
    if (parcel.kind == PARCEL_DATA) {
        buffer_add(&session->input, parcel.bytes.data, parcel.bytes.size);
        session->credit_due += PARCEL_OVERHEAD;
    } else if (parcel.kind == PARCEL_END) {
        session->input_has_ended = true;
    } else if (parcel.kind == PARCEL_WINDOW) {
        set_window(session, parcel.number);
    } else if (parcel.kind == PARCEL_SIGNAL) {
        pid_t front = session->is_terminal ? tcgetpgrp(session->terminal) : 0;
        (void)kill(-(front > 0 ? front : session->pid), (int)parcel.number);
    }
    return session->input.size <= STREAM_INPUT_CREDIT;
}

/* Input that nobody will read earns no credit, so the caller stops sending it. */
static void pass_input(struct session *session)
{
    int *fd = &session->streams[STDIN_FILENO];
    ssize_t written = session->input.size ? write(*fd, session->input.data, session->input.size) : 0;
    if (written > 0) {
        buffer_drop_front(&session->input, (size_t)written);
        session->credit_due += written;
    }
    if ((written < 0 && errno != EAGAIN) || (session->input_has_ended && !session->input.size))
        fd_release(fd);
    if (session->credit_due >= STREAM_INPUT_CREDIT / 4) {
        (void)line_send(session->line, (struct parcel){.kind = PARCEL_CREDIT, .number = session->credit_due});
        session->credit_due = 0;
    }
}

/* Returns whether there was any. */
static bool pass_output(struct session *session, int stream)
{
    char data[PARCEL_DATA_BYTES];
    ssize_t got = read(session->streams[stream], data, sizeof data);
    if (got > 0)
        return line_send(session->line,
                         (struct parcel){.kind = stream == STDOUT_FILENO ? PARCEL_DATA : PARCEL_ERROR_DATA,
                                         .bytes = {data, (size_t)got}});
    if (!got || errno != EAGAIN)
        fd_release(&session->streams[stream]);
    return false;
}

/* Pipes are read to their end, as by sshd. Returns false if the caller goes first. */
static bool relay(struct session *session, int signals)
{
    const int *streams = session->streams;
    while (!session->has_ended ||
           (!session->is_terminal && (streams[STDOUT_FILENO] >= 0 || streams[STDERR_FILENO] >= 0))) {
        struct pollfd watched[] = {{session->input.size ? streams[STDIN_FILENO] : -1, POLLOUT, 0},
                                   {streams[STDOUT_FILENO], POLLIN, 0},
                                   {streams[STDERR_FILENO], POLLIN, 0},
                                   {signals, POLLIN, 0},
                                   {session->line->fd, POLLIN, 0}};
        (void)poll(watched, COUNT_OF(watched), -1);
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
            if (watched[stream].revents)
                (void)pass_output(session, stream);
        if (watched[3].revents && signals_next(signals) && !session->has_ended)
            session->has_ended = waitpid(session->pid, &session->wait_status, WNOHANG) > 0;
        if (watched[4].revents && !hear_caller(session))
            return false;
        pass_input(session);
    }
    for (int reads = 0; reads < MOST_LAST_READS && pass_output(session, STDOUT_FILENO); reads++)
        continue;
    return true;
}

void session_serve(struct line *line, const char *job_pid)
{
    AUTO_FD int presence = open_sessions_file();
    if (flock(presence, LOCK_SH) == 0)
        (void)fd_write_all(presence, "\n", 1);
    (void)setenv("_CONDOR_JOB_PIDS", job_pid, true);
    (void)signal(SIGPIPE, SIG_IGN);
    AUTO_FD int signals = signals_watch(false);
    struct session session = {.line = line, .streams = {-1, -1, -1}, .terminal = -1};
    struct error err;
    if (!start(&session, &err))
        line_fail(line, &err);
    else if (relay(&session, signals))
        line_finish(line, exit_status_of(session.wait_status));
    else
        (void)kill(-session.pid, SIGHUP);
    close_streams(session.streams);
    fd_release(&session.terminal);
    buffer_release(&session.input);
}
