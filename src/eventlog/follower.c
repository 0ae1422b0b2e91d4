#include "eventlog/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    READ_SIZE = 64 * 1024,
    POLL_MS = 500, /* inotify does not hear of writes from other hosts, and a user has few instances of it */
};

struct log_follower {
    char *path;
    int fd, inotify;
    bool watching;
    bool may_be_stale; /* the path may name another file by now, or a network client may have cached its size
                        */
    off_t offset;
    struct log_scanner scanner;
    char chunk[READ_SIZE];
};

struct log_follower *log_follower_open(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(err, "cannot open the event log '%s'", path);
        return NULL;
    }
    struct log_follower *follower = NEW(struct log_follower);
    follower->path = xstrdup(path);
    follower->fd = fd;
    follower->inotify = -1;
    return follower;
}

void log_follower_free(struct log_follower *follower)
{
    if (!follower)
        return;
    fd_release(&follower->fd);
    fd_release(&follower->inotify);
    log_scanner_release(&follower->scanner);
    free(follower->path);
    free(follower);
}

/* Opening is what makes an NFS client ask the server again. A log that is gone may yet come back. */
static void reopen(struct log_follower *follower)
{
    follower->may_be_stale = false;
    AUTO_FD int fd = open(follower->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat held, named;
    if (fd < 0 || fstat(fd, &named) < 0 || !S_ISREG(named.st_mode))
        return;
    if (fstat(follower->fd, &held) == 0 && held.st_ino == named.st_ino && held.st_dev == named.st_dev &&
        named.st_size >= follower->offset)
        return;
    fd_release(&follower->fd);
    follower->fd = fd_take(&fd);
    follower->offset = 0;
    follower->watching = false;
    log_scanner_release(&follower->scanner);
}

bool log_follower_next(struct log_follower *follower, struct log_record *record, bool *found,
                       struct error *err)
{
    for (;;) {
        if (!log_scanner_next(&follower->scanner, record, found, err))
            return error_prefix(err, "cannot read '%s'", follower->path);
        if (*found)
            return true;
        ssize_t got = TEMP_FAILURE_RETRY(read(follower->fd, follower->chunk, sizeof follower->chunk));
        if (got < 0 && errno != ESTALE)
            return error_from_errno(err, "cannot read '%s'", follower->path);
        if (got > 0) {
            follower->offset += got;
            follower->may_be_stale = false;
            log_scanner_feed(&follower->scanner, (struct bytes){follower->chunk, (size_t)got});
        } else if (follower->may_be_stale) {
            reopen(follower);
        } else {
            return true;
        }
    }
}

bool log_follower_drain(struct log_follower *follower, log_visitor *visit, void *context, struct error *err)
{
    struct log_record record;
    bool found = false;
    while (log_follower_next(follower, &record, &found, err)) {
        if (!found) {
            follower->may_be_stale = true;
            return true;
        }
        visit(&record, context);
    }
    return false;
}

void log_follower_wait(struct log_follower *follower, int64_t timeout_ms)
{
    follower->may_be_stale = true;
    if (!follower->watching) {
        if (follower->inotify < 0)
            follower->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
        (void)inotify_add_watch(follower->inotify, follower->path, IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF);
        follower->watching = true;
        return; /* the log may have grown before the watch was set */
    }
    struct pollfd changes = {.fd = follower->inotify, .events = POLLIN};
    if (poll(&changes, 1, (int)MAX(0, MIN(timeout_ms, POLL_MS))) > 0)
        (void)!read(follower->inotify, follower->chunk, sizeof follower->chunk);
}
