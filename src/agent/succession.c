/* succession.c: a lock on a file, which also names the process that holds it. */
#include "agent/succession.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

enum {
    PAUSE_MS = 5,
    /* For it to remove what it had staged, and then as long again to die. */
    PATIENCE_MS = 300,
    /* After the last we go on without the lock: the spool's file system may have none. */
    ROUNDS = 3
};

static bool hangs_up_within(int fd, int ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, ms) > 0;
}

/* The last holder may have removed the file since we opened it. */
static bool lock(int fd)
{
    struct stat file;
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 && fstat(fd, &file) == 0 &&
           file.st_nlink > 0;
}

static pid_t holder_of(int fd)
{
    struct flock held = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &held) == 0 && held.l_type != F_UNLCK ? held.l_pid : 0;
}

bool succession_take(struct succession *succession, const char *spool, int daemon_fd)
{
    AUTO_FREE char *path = path_join(spool, ".agent");
    int64_t deadline = clock_steady_ms() + PATIENCE_MS;
    bool has_killed = false;
    for (int round = 0; round < ROUNDS;) {
        AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
        if (fd < 0)
            break;
        if (lock(fd)) {
            *succession = (struct succession){TAKE(path), fd_take(&fd)};
            break;
        }
        if (hangs_up_within(daemon_fd, PAUSE_MS))
            return false;
        if (clock_steady_ms() < deadline)
            continue;
        pid_t earlier = holder_of(fd);
        if (earlier > 0 && !has_killed) {
            log_warning("ending agent %d, which has outlived its daemon", earlier);
            has_killed = kill(earlier, SIGKILL) == 0;
        } else {
            (void)unlink(path); /* it is stuck in the kernel, and will begin nothing more */
        }
        deadline = clock_steady_ms() + PATIENCE_MS;
        round++;
    }
    return !hangs_up_within(daemon_fd, 0);
}

/* An empty spool tells the next access point that this user needs no agent. */
void succession_release(struct succession *succession)
{
    if (!succession->path)
        return;
    (void)unlink(succession->path);
    free(TAKE(succession->path));
    fd_release(&succession->fd);
}
