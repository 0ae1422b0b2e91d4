/* helper_log.c: a datagram socket keeps each write apart, and raises no SIGPIPE once the master is gone. */
#include "master/helper_log.h"

#include <event2/event.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum {
    LONGEST_LINE = 4096
};

struct helper_log {
    int ours, theirs;
    struct event *readable;
};

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    char line[LONGEST_LINE] = "";
    if (read(fd, line, sizeof line - 1) > 0)
        log_info("a helper says: %s", text_trim(line));
}

struct helper_log *helper_log_new(struct event_base *loop)
{
    struct helper_log *log = NEW(struct helper_log);
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0) {
        log->readable = event_new(loop, ends[0], EV_READ | EV_PERSIST, on_readable, NULL);
        event_add(log->readable, NULL);
    } else {
        log_warning("helpers will have no log: cannot make a socket: %m");
    }
    log->ours = ends[0];
    log->theirs = ends[1];
    return log;
}

void helper_log_free(struct helper_log *log)
{
    if (log->readable)
        event_free(log->readable);
    fd_release(&log->ours);
    fd_release(&log->theirs);
    free(log);
}

int helper_log_fd(const struct helper_log *log)
{
    return log->theirs;
}
