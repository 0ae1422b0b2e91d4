#include "master/warden.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/passing.h"
#include "master/spawn.h"

enum {
    HELPER_PATIENCE_MS = 1000,
    SIGNALED_STATUS = 128
};

enum {
    FD_SOCKET,
    FD_LOG,
    FD_COUNT
};

struct request {
    uint32_t kind;
    char user[300];
};

struct warden {
    const struct helper_site *site;
    int socket, signals;
    pid_t master; /* 0 once it has ended */
    int master_status;
};

/* The warden waits for nothing but its own forks, so neither does this. */
bool warden_ask(enum helper_kind kind, const char *user, int socket, int log, struct error *err)
{
    struct request request = {.kind = kind};
    if (strlen(user) >= sizeof request.user)
        return error_set(err, ERROR_LIMIT, "'%.100s...' is too long for the name of an account", user);
    memcpy(request.user, user, strlen(user));
    const int fds[FD_COUNT] = {[FD_SOCKET] = socket, [FD_LOG] = log};
    struct bytes data = {(const char *)&request, sizeof request};
    return TEMP_FAILURE_RETRY(passing_send(WARDEN_FD, data, fds, FD_COUNT, 0)) >= 0 ||
           error_from_errno(err, "cannot have a helper started for '%s'", user);
}

/* Some files and other sockets do more when it is root that writes to them. */
static bool is_unix_socket(int fd)
{
    int domain = 0;
    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0 &&
           domain == AF_UNIX;
}

static void serve(struct warden *warden)
{
    struct request request;
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request}, .msg_iovlen = 1};
    int fds[FD_COUNT] = {-1, -1};
    ssize_t got = passing_receive(warden->socket, &message, fds, FD_COUNT, 0);
    if (got <= 0)
        fd_release(&warden->socket);
    AUTO_FD int socket = fds[FD_SOCKET], log = fds[FD_LOG];
    if (got != sizeof request || !is_unix_socket(socket) || !is_unix_socket(log))
        return;
    request.user[sizeof request.user - 1] = '\0';
    (void)dup2(log, STDERR_FILENO);
    pid_t child = fork();
    if (child == 0)
        helper_become(warden->site, (enum helper_kind)request.kind, request.user, socket);
    if (child < 0)
        log_error("cannot create a process: %m");
}

/* Returns whether any child is left. */
static bool reap(struct warden *warden)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == warden->master) {
            warden->master = 0;
            warden->master_status = status;
        } else {
            helper_note_end(pid, status);
        }
    }
    return pid == 0;
}

static void turn(struct warden *warden, int timeout_ms)
{
    struct pollfd watched[] = {{warden->signals, POLLIN, 0}, {warden->socket, POLLIN, 0}};
    struct signalfd_siginfo signal;
    (void)poll(watched, COUNT_OF(watched), timeout_ms);
    if (watched[0].revents && read(warden->signals, &signal, sizeof signal) > 0 &&
        signal.ssi_signo != SIGCHLD && warden->master)
        (void)kill(warden->master, (int)signal.ssi_signo);
    if (watched[1].revents)
        serve(warden);
}

static int run(struct warden *warden)
{
    while (reap(warden) && warden->master)
        turn(warden, -1);
    fd_release(&warden->socket);
    int64_t deadline = clock_steady_ms() + HELPER_PATIENCE_MS;
    for (int64_t left = 0; reap(warden) && (left = deadline - clock_steady_ms()) > 0;)
        turn(warden, (int)left);
    int status = warden->master_status;
    return WIFSIGNALED(status) ? SIGNALED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static void leave_terminal(int outcome_fd)
{
    AUTO_FD int nothing = open(NULL_FILE, O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        (void)dup2(nothing, stream);
    fd_release(&outcome_fd);
}

bool warden_split(const struct helper_site *site, struct job_cgroups *cgroups, int outcome_fd,
                  struct error *err)
{
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1};
    sigset_t watched;
    (void)sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        (void)sigaddset(&watched, numbers[i]);
    int ends[2] = {-1, -1};
    (void)socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    AUTO_FD int ours = ends[0], theirs = ends[1], signals = signalfd(-1, &watched, SFD_CLOEXEC);
    (void)signal(SIGCHLD, SIG_DFL);
    (void)sigprocmask(SIG_BLOCK, &watched, NULL);
    pid_t master = ours < 0 || signals < 0 ? -1 : fork();
    if (master <= 0) {
        (void)sigprocmask(SIG_UNBLOCK, &watched, NULL);
        job_cgroups_release(cgroups, master == 0);
        return (master == 0 && dup2(theirs, WARDEN_FD) >= 0 && setenv(WARDEN_VARIABLE, "1", 1) == 0) ||
               error_from_errno(err, "cannot divide the master");
    }
    fd_release(&theirs);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)!chdir("/");
    if (outcome_fd >= 0)
        leave_terminal(outcome_fd);
    int status = run(&(struct warden){site, fd_take(&ours), signals, master, 0});
    job_cgroups_release(cgroups, false);
    _exit(status);
}

bool warden_follow(pid_t warden, struct error *err)
{
    return (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == warden) ||
           error_set(err, ERROR_SYSTEM, "root's part of the master has died");
}
