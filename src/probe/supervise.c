#include "probe/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    GRACE_MS = 1000,
    CHILDREN_BYTES = 1 << 20
};

static pid_t launch(char **argv, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    (void)sigemptyset(&none);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, NULL_FILE, O_RDONLY, 0);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setsigmask(&attributes, &none);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    errno = posix_spawn(&pid, argv[0], &actions, &attributes, argv, environ);
    bool started = !errno || error_from_errno(err, "cannot run '%s'", argv[0]);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return started ? pid : 0;
}

/* Reaps orphans, but not the program: while it is a zombie, its group's id cannot be given to another. */
static bool has_ended(pid_t program)
{
    siginfo_t child = {0};
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid &&
           child.si_pid != program)
        (void)waitpid(child.si_pid, NULL, 0);
    return child.si_pid == program;
}

static void watch(pid_t program, int signals)
{
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}};
    int64_t deadline = 0;
    while (!has_ended(program) && (!deadline || clock_steady_ms() < deadline)) {
        (void)poll(sources, deadline ? 1 : 2, deadline ? (int)MAX(deadline - clock_steady_ms(), 0) : -1);
        struct signalfd_siginfo got;
        bool must_stop = read(signals, &got, sizeof got) > 0 && got.ssi_signo != SIGCHLD;
        unsigned char order = 0;
        if (!deadline && sources[1].revents && read(STDIN_FILENO, &order, 1) <= 0)
            must_stop = true;
        if (order)
            (void)kill(program, order);
        if (must_stop && !deadline) {
            (void)kill(-program, SIGTERM);
            deadline = clock_steady_ms() + GRACE_MS;
        }
    }
}

static void kill_children(void)
{
    AUTO_BUFFER struct buffer list = {0};
    struct error unread;
    (void)file_read("/proc/thread-self/children", CHILDREN_BYTES, &list, &unread);
    char *at = list.data;
    for (long pid = 0; at && (pid = strtol(at, &at, 10)) > 0;)
        (void)kill((pid_t)pid, SIGKILL);
}

bool supervise(const char *directory, char **argv, int *status, struct error *err)
{
    sigset_t wanted;
    (void)sigemptyset(&wanted);
    (void)sigaddset(&wanted, SIGCHLD);
    (void)sigaddset(&wanted, SIGTERM);
    (void)sigprocmask(SIG_BLOCK, &wanted, NULL);
    AUTO_FD int signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_from_errno(err, "cannot watch over '%s'", argv[0]);
    if (*directory && chdir(directory) < 0)
        return error_from_errno(err, "cannot enter '%s'", directory);
    pid_t program = launch(argv, err);
    if (!program)
        return false;
    watch(program, signals);
    (void)kill(-program, SIGKILL);
    (void)kill(program, SIGKILL);
    (void)waitpid(program, status, 0);
    /* Those that left the group become our children as their parents die. */
    do
        kill_children();
    while (wait(NULL) > 0);
    return true;
}
