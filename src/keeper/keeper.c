/* keeper.c: the keeper's loop, and its connection to the daemon. */
#include "keeper/keeper.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "keeper/custody.h"
#include "keeper/privilege.h"

struct keeper {
    struct wire daemon;
    int given[WIRE_FDS]; /* by ORDER_SETUP */
    int listener, signals;
    struct custody *custody; /* NULL until ORDER_SETUP */
    bool owes_greeting;
};

/* Jobs inherit all of this, but for the blocked signals. */
static bool take_over_process(int daemon_fd)
{
    AUTO_FD int null = open(NULL_FILE, O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(null, stream) < 0)
            return false;
    if (null <= STDERR_FILENO)
        null = -1;
    fd_release(&null);
    descriptors_close_from(daemon_fd + 1);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    (void)setsid();
    (void)umask(S_IWGRP | S_IWOTH);
    /* A job has our user, and must not reach our descriptors through /proc. */
    (void)prctl(PR_SET_DUMPABLE, 0);
    return chdir("/") == 0 && fcntl(daemon_fd, F_SETFD, FD_CLOEXEC) == 0;
}

static int watch_children(void)
{
    sigset_t signals;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGCHLD);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    (void)sigaddset(&signals, SIGHUP);
    (void)sigaddset(&signals, SIGXFSZ);
    (void)sigprocmask(SIG_SETMASK, &signals, NULL);
    return fd;
}

/* An order from a newer daemon that we do not know is passed over. */
static void obey(struct keeper *keeper, struct bytes frame)
{
    struct order order;
    if (!order_decode(frame, &order))
        return;
    if (keeper->custody) {
        custody_obey(keeper->custody, &order, frame);
    } else if (order.type == ORDER_SETUP) {
        keeper->listener = fd_take(&keeper->given[0]);
        keeper->custody = custody_new(&order.setup, fd_take(&keeper->given[1]));
        keeper->owes_greeting = order.setup.succeeds;
    }
}

static void hear_daemon(struct keeper *keeper)
{
    if (!wire_receive(&keeper->daemon, keeper->custody ? NULL : keeper->given)) {
        wire_close(&keeper->daemon);
        if (keeper->custody)
            custody_lose_daemon(keeper->custody);
        return;
    }
    for (struct bytes frame; wire_next_frame(&keeper->daemon, &frame);)
        obey(keeper, frame);
}

/* While the daemon is not reading, news waits and merges. */
static void tell_daemon(struct keeper *keeper)
{
    if (keeper->daemon.fd < 0 || !keeper->custody || !wire_flush(&keeper->daemon))
        return;
    if (custody_take_news(keeper->custody) || keeper->owes_greeting) {
        struct keeper_status status = *custody_status(keeper->custody);
        status.is_greeting = keeper->owes_greeting;
        keeper->owes_greeting = false;
        status_send(&keeper->daemon, &status);
        (void)wire_flush(&keeper->daemon);
    }
}

static int timeout_ms(const struct keeper *keeper)
{
    int64_t due_at = keeper->custody ? custody_due_at(keeper->custody) : INT64_MAX;
    return due_at == INT64_MAX ? -1 : (int)MIN(MAX(due_at - clock_steady_ms(), 0), INT_MAX);
}

/* The next daemon is accepted only once everything that the last one sent has been read. The listening socket
 * is in a directory that only the daemon can enter. */
static void turn(struct keeper *keeper)
{
    bool connected = keeper->daemon.fd >= 0;
    struct pollfd watched[] = {
        {keeper->signals, POLLIN, 0},
        {connected ? keeper->daemon.fd : keeper->listener,
         keeper->daemon.out.size ? POLLIN | POLLOUT : POLLIN, 0},
    };
    (void)poll(watched, COUNT_OF(watched), timeout_ms(keeper));

    struct signalfd_siginfo ignored;
    bool child_ended = watched[0].revents && read(keeper->signals, &ignored, sizeof ignored) > 0;
    if (keeper->custody)
        custody_advance(keeper->custody, child_ended);
    if (connected && watched[1].revents) {
        hear_daemon(keeper);
    } else if (watched[1].revents) {
        keeper->daemon.fd = accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC);
        keeper->owes_greeting = true;
        if (keeper->daemon.fd >= 0)
            custody_regain_daemon(keeper->custody);
    }
    tell_daemon(keeper);
}

int keeper_main(int daemon_fd)
{
    if (!privilege_set_up() || !take_over_process(daemon_fd))
        return EXIT_FAILURE;
    struct keeper keeper = {
        .daemon = {.fd = daemon_fd}, .given = {-1, -1}, .listener = -1, .signals = watch_children()};
    if (keeper.signals < 0)
        return EXIT_FAILURE;
    while (keeper.daemon.fd >= 0 || (keeper.custody && !custody_can_leave(keeper.custody)))
        turn(&keeper);
    /* From here on, a daemon that comes is refused and starts a successor. */
    fd_release(&keeper.listener);
    custody_free(keeper.custody);
    privilege_give_up();
    return EXIT_SUCCESS;
}
