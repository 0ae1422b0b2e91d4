/* workers.c: a pool with as many threads as tasks. Finished tasks reach the loop through an eventfd. */
#include "service/workers.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/log.h"
#include "service/alarm.h"

enum {
    IDLE_SECONDS = 10,
    RETRY_MS = 1000,
};

struct workers {
    struct event_base *loop;
    struct alarm *retry;
    int signal_fd;
    struct event *signalled;
    size_t started; /* and not yet done */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake, all_gone;
    struct task_list ready, finished;
    size_t ready_count;
    size_t free_threads; /* those that will look for a task before they do anything else */
    size_t threads;
    pthread_t last_ended; /* which the next to end joins, so that none is still tidying up at exit */
    bool any_ended, is_closing;
};

/* NULL when the thread is to end: it no longer counts, and must not touch the pool again. */
static struct task *await_task(struct workers *workers)
{
    struct timespec deadline;
    (void)clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += IDLE_SECONDS;

    pthread_mutex_lock(&workers->mutex);
    for (int waited = 0; !workers->ready_count && !workers->is_closing && waited != ETIMEDOUT;)
        waited = pthread_cond_timedwait(&workers->wake, &workers->mutex, &deadline);
    struct task *task = TAILQ_FIRST(&workers->ready);
    bool joins = !task && workers->any_ended;
    pthread_t previous = workers->last_ended;
    if (task) {
        TAILQ_REMOVE(&workers->ready, task, link);
        workers->ready_count--;
    } else {
        workers->last_ended = pthread_self();
        workers->any_ended = true;
        if (--workers->threads == 0)
            pthread_cond_signal(&workers->all_gone);
    }
    workers->free_threads--;
    pthread_mutex_unlock(&workers->mutex);
    if (joins)
        pthread_join(previous, NULL);
    return task;
}

static void *work(void *context)
{
    struct workers *workers = context;
    for (struct task *task; (task = await_task(workers));) {
        task->run(task);

        pthread_mutex_lock(&workers->mutex);
        bool is_first = TAILQ_EMPTY(&workers->finished);
        TAILQ_INSERT_TAIL(&workers->finished, task, link);
        workers->free_threads++;
        pthread_mutex_unlock(&workers->mutex);
        if (is_first)
            (void)eventfd_write(workers->signal_fd, 1);
    }
    return NULL;
}

/* Signals are the loop's business. */
static int add_thread(struct workers *workers)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work, workers);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static void provide_threads(struct workers *workers)
{
    int failure = 0;
    pthread_mutex_lock(&workers->mutex);
    while (workers->free_threads < workers->ready_count && !(failure = add_thread(workers))) {
        workers->free_threads++;
        workers->threads++;
    }
    pthread_mutex_unlock(&workers->mutex);

    if (failure) {
        log_warning("cannot start a thread, so work is delayed: %s", strerror(failure));
        alarm_within(workers->retry, RETRY_MS);
    }
}

static void on_retry(void *context)
{
    provide_threads(context);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct workers *workers = context;
    eventfd_t count;
    (void)eventfd_read(fd, &count);

    struct task_list finished = TAILQ_HEAD_INITIALIZER(finished);
    pthread_mutex_lock(&workers->mutex);
    TAILQ_CONCAT(&finished, &workers->finished, link);
    pthread_mutex_unlock(&workers->mutex);

    for (struct task *task = TAILQ_FIRST(&finished), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        workers->started--;
        task->done(task);
    }
}

struct workers *workers_new(struct event_base *loop)
{
    struct workers *workers = NEW(struct workers);
    workers->loop = loop;
    workers->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    workers->signalled = event_new(loop, workers->signal_fd, EV_READ | EV_PERSIST, on_finished, workers);
    if (workers->signal_fd < 0 || !workers->signalled || event_add(workers->signalled, NULL) < 0) {
        log_error("cannot prepare threads: the system is out of descriptors or memory");
        abort();
    }
    workers->retry = alarm_new(loop, on_retry, workers);
    TAILQ_INIT(&workers->ready);
    TAILQ_INIT(&workers->finished);
    pthread_mutex_init(&workers->mutex, NULL);

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&workers->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_cond_init(&workers->all_gone, NULL);
    return workers;
}

void workers_free(struct workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->mutex);
    workers->is_closing = true;
    pthread_cond_broadcast(&workers->wake);
    while (workers->threads)
        pthread_cond_wait(&workers->all_gone, &workers->mutex);
    pthread_mutex_unlock(&workers->mutex);
    if (workers->any_ended)
        pthread_join(workers->last_ended, NULL);

    pthread_cond_destroy(&workers->all_gone);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->mutex);
    alarm_free(workers->retry);
    event_free(workers->signalled);
    fd_release(&workers->signal_fd);
    free(workers);
}

struct event_base *workers_loop(const struct workers *workers)
{
    return workers->loop;
}

void workers_start(struct workers *workers, struct task *task)
{
    workers->started++;
    pthread_mutex_lock(&workers->mutex);
    TAILQ_INSERT_TAIL(&workers->ready, task, link);
    bool is_provided = ++workers->ready_count <= workers->free_threads;
    pthread_mutex_unlock(&workers->mutex);
    if (is_provided)
        pthread_cond_signal(&workers->wake);
    else
        provide_threads(workers);
}

bool workers_are_busy(const struct workers *workers)
{
    return workers->started > 0;
}
