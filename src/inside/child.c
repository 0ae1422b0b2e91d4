#include "inside/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/spawn.h"

enum {
    EXIT_BY_SIGNAL = 128
};

/* The session is made before the files are opened, so a terminal becomes its own. */
pid_t child_start(const struct child *child, struct error *err)
{
    posix_spawn_file_actions_t actions;
    (void)posix_spawn_file_actions_init(&actions);
    if (child->terminal)
        (void)posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, child->terminal, O_RDWR, 0);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        (void)posix_spawn_file_actions_adddup2(
            &actions, child->terminal ? STDIN_FILENO : child->streams[stream], stream);
    posix_spawnattr_t attributes;
    spawn_plan_session(&attributes);
    pid_t pid = 0;
    errno = posix_spawnp(&pid, child->program, &actions, &attributes, child->argv, child->environment);
    if (errno) {
        error_fill_from_errno(err, "Failed to execute '%s'", child->program);
        pid = 0;
    }
    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    return pid;
}

int signals_watch(bool all)
{
    sigset_t signals;
    (void)(all ? sigfillset(&signals) : sigemptyset(&signals));
    (void)sigaddset(&signals, SIGCHLD);
    (void)sigprocmask(SIG_SETMASK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

int signals_next(int fd)
{
    struct signalfd_siginfo signal;
    return read(fd, &signal, sizeof signal) == sizeof signal ? (int)signal.ssi_signo : 0;
}

int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_BY_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
