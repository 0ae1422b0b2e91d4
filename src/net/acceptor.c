#include "net/acceptor.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

enum {
    ACCEPTS_PER_TURN = 16,
    REST_MS = 50,
    COMPLAINT_INTERVAL_MS = 60000
};

struct acceptor {
    int fd;
    struct event *readable, *rested;
    acceptor_callback *callback;
    void *context;
    int64_t quiet_until;
};

/* The socket stays readable, so trying again at once would spin. Callers wait in the kernel's queue. */
static void rest(struct acceptor *acceptor)
{
    if (clock_steady_ms() >= acceptor->quiet_until) {
        log_warning("cannot accept a connection: %m; callers must wait until others leave");
        acceptor->quiet_until = clock_steady_ms() + COMPLAINT_INTERVAL_MS;
    }
    struct timeval pause = timeval_of_ms(REST_MS);
    event_del(acceptor->readable);
    event_add(acceptor->rested, &pause);
}

static void on_rested(int fd, short what, void *context)
{
    (void)fd, (void)what;
    event_add(((struct acceptor *)context)->readable, NULL);
}

static void on_readable(int listener, short what, void *context)
{
    (void)what;
    struct acceptor *acceptor = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                rest(acceptor);
            return;
        }
        acceptor->callback(fd, acceptor->context);
    }
}

struct acceptor *acceptor_new(struct event_base *loop, int fd, acceptor_callback *callback, void *context)
{
    struct acceptor *acceptor = NEW(struct acceptor);
    *acceptor = (struct acceptor){
        .fd = fd,
        .readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, acceptor),
        .rested = evtimer_new(loop, on_rested, acceptor),
        .callback = callback,
        .context = context,
    };
    event_add(acceptor->readable, NULL);
    return acceptor;
}

void acceptor_free(struct acceptor *acceptor)
{
    if (!acceptor)
        return;
    event_free(acceptor->readable);
    event_free(acceptor->rested);
    fd_release(&acceptor->fd);
    free(acceptor);
}
