#include "access/worker.h"

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/log.h"

struct worker {
    void (*work)(void *context), (*done)(void *context);
    void *context;
    pthread_t thread;
    sem_t wanted;
    atomic_bool finished, quitting;
    int wake_fd;
    struct event *woken;
    bool busy;
};

static void *serve(void *context)
{
    struct worker *worker = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&worker->wanted)) == 0 && !worker->quitting) {
        worker->work(worker->context);
        worker->finished = true;
        (void)eventfd_write(worker->wake_fd, 1);
    }
    return NULL;
}

static void on_woken(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct worker *worker = context;
    eventfd_t count = 0;
    if (eventfd_read(fd, &count) < 0 || !atomic_exchange(&worker->finished, false))
        return;
    worker->busy = false;
    worker->done(worker->context);
}

/* Signals are the loop's business. */
static bool start_thread(struct worker *worker)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

struct worker *worker_new(struct event_base *loop, void (*work)(void *context), void (*done)(void *context),
                          void *context)
{
    struct worker *worker = NEW(struct worker);
    worker->work = work;
    worker->done = done;
    worker->context = context;
    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    worker->woken = event_new(loop, worker->wake_fd, EV_READ | EV_PERSIST, on_woken, worker);
    if (worker->wake_fd < 0 || !worker->woken || event_add(worker->woken, NULL) < 0 ||
        sem_init(&worker->wanted, 0, 0) < 0 || !start_thread(worker)) {
        log_error("cannot start a thread: the system is out of processes, descriptors or memory");
        abort();
    }
    return worker;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    worker->quitting = true;
    sem_post(&worker->wanted);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->wanted);
    event_free(worker->woken);
    fd_release(&worker->wake_fd);
    free(worker);
}

bool worker_is_busy(const struct worker *worker)
{
    return worker->busy;
}

void worker_run(struct worker *worker)
{
    assert(!worker->busy);
    worker->busy = true;
    sem_post(&worker->wanted);
}
