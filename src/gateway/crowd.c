#include "gateway/crowd.h"

#include <event2/event.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "gateway/visit.h"
#include "net/address.h"
#include "net/handshake.h"
#include "service/alarm.h"
#include "service/workers.h"

enum {
    MAX_THREADS = 512,
    MAX_THREADS_OF_USER = 128,
    MAX_STRANGERS = 64,
    MAX_STRANGERS_OF_ADDRESS = 16,
    MAX_WAITING = 1024,
    MAX_SPARE_CONFIGS = 16,
    /* What a stranger has in place of HANDSHAKE_TIMEOUT_MS while others wait. */
    HURRIED_HANDSHAKE_MS = 2000,
    REVIEW_MS = 20,
    PARTING_MS = 2000,
};

struct guest {
    struct task task;
    struct crowd *crowd;
    int fd; /* its thread has a copy, so this one can be shut down at any time */
    char *address;
    int64_t seated_at;
    struct config *config;
    uint64_t generation;
    char *user;       /* NULL for a stranger */
    bool claims_user; /* a stranger that has resumed a session, and has yet to use its key */
    bool is_cut_off;
    TAILQ_ENTRY(guest) link;
};
TAILQ_HEAD(guests, guest);

struct crowd {
    struct service *service;
    struct workers *workers;
    struct alarm *review;
    struct guests waiting, seated; /* oldest first */
    size_t waiting_count, max_waiting;
    pthread_mutex_t lock; /* over "seated" and their users */
    uint64_t generation;  /* of the configuration */
    struct {
        struct config **items;
        size_t count, capacity;
    } spare_configs;
};

static void guest_free(struct guest *guest)
{
    config_free(guest->config);
    fd_release(&guest->fd);
    free(guest->address);
    free(guest->user);
    free(guest);
}

static bool admit(const char *user, bool is_proved, void *context, struct error *err)
{
    struct guest *guest = context, *other;
    size_t count = 0;
    pthread_mutex_lock(&guest->crowd->lock);
    TAILQ_FOREACH (other, &guest->crowd->seated, link)
        count += other != guest && other->user && text_equal(other->user, user);
    guest->claims_user = !is_proved;
    if (count < MAX_THREADS_OF_USER && is_proved)
        guest->user = xstrdup(user);
    pthread_mutex_unlock(&guest->crowd->lock);
    return count < MAX_THREADS_OF_USER ||
           error_set(err, ERROR_LIMIT, "%s has %d calls open, which is the limit", user, MAX_THREADS_OF_USER);
}

static void serve(struct task *task)
{
    struct guest *guest = (struct guest *)task;
    int fd = fcntl(guest->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        log_warning("cannot serve %s: %m", guest->address);
    else
        visit_serve(fd, &(struct visit_terms){guest->config, guest->address, admit, guest});
}

static void see_off(struct task *task)
{
    struct guest *guest = (struct guest *)task;
    struct crowd *crowd = guest->crowd;
    pthread_mutex_lock(&crowd->lock);
    TAILQ_REMOVE(&crowd->seated, guest, link);
    pthread_mutex_unlock(&crowd->lock);
    if (guest->generation == crowd->generation && crowd->spare_configs.count < MAX_SPARE_CONFIGS)
        VEC_PUSH(&crowd->spare_configs, TAKE(guest->config));
    guest_free(guest);
    if (crowd->waiting_count)
        alarm_soon(crowd->review);
}

static struct guest *stop_waiting(struct crowd *crowd, struct guest *guest)
{
    TAILQ_REMOVE(&crowd->waiting, guest, link);
    crowd->waiting_count--;
    return guest;
}

/* A configuration belongs to one thread. */
static void seat(struct crowd *crowd, struct guest *guest)
{
    struct error err;
    guest->config = crowd->spare_configs.count ? crowd->spare_configs.items[--crowd->spare_configs.count]
                                               : config_copy(crowd->service->config, &err);
    if (!guest->config) {
        log_error("cannot serve %s: %s", guest->address, err.text);
        guest_free(guest);
        return;
    }
    guest->generation = crowd->generation;
    guest->seated_at = clock_steady_ms();
    TAILQ_INSERT_TAIL(&crowd->seated, guest, link);
    workers_start(crowd->workers, &guest->task);
}

static void cut_off_if_slow(struct guest *guest, int64_t patience_ms)
{
    if (guest->is_cut_off || clock_steady_ms() - guest->seated_at < patience_ms)
        return;
    log_warning("ending the connection with %s: no handshake within %d seconds", guest->address,
                (int)(patience_ms / 1000));
    guest->is_cut_off = true;
    (void)shutdown(guest->fd, SHUT_RDWR);
}

static size_t count_equal(const struct strings *addresses, const char *address)
{
    size_t count = 0;
    VEC_FOREACH (each, addresses)
        count += text_equal(*each, address);
    return count;
}

static void review(void *context)
{
    struct crowd *crowd = context;
    AUTO_STRINGS struct strings strangers = {0};
    size_t threads = 0;
    struct guest *guest, *next;
    pthread_mutex_lock(&crowd->lock);
    TAILQ_FOREACH (guest, &crowd->seated, link) {
        threads++;
        if (!guest->user)
            strings_add(&strangers, guest->address);
    }
    for (guest = TAILQ_FIRST(&crowd->waiting);
         guest && threads < MAX_THREADS && strangers.count < MAX_STRANGERS; guest = next) {
        next = TAILQ_NEXT(guest, link);
        if (count_equal(&strangers, guest->address) < MAX_STRANGERS_OF_ADDRESS) {
            threads++;
            strings_add(&strangers, guest->address);
            seat(crowd, stop_waiting(crowd, guest));
        }
    }
    /* A script may open a queue session long before it speaks there, so that is borne while nobody waits. */
    TAILQ_FOREACH (guest, &crowd->seated, link)
        if (!guest->user && (!guest->claims_user || crowd->waiting_count))
            cut_off_if_slow(guest, crowd->waiting_count ? HURRIED_HANDSHAKE_MS : HANDSHAKE_TIMEOUT_MS);
    pthread_mutex_unlock(&crowd->lock);
    if (strangers.count || crowd->waiting_count)
        alarm_within(crowd->review, crowd->waiting_count ? REVIEW_MS : HURRIED_HANDSHAKE_MS);
}

/* The oldest from the newcomer's own address, so that a flood displaces itself. */
static void make_room(struct crowd *crowd, const char *address)
{
    struct guest *guest = TAILQ_FIRST(&crowd->waiting);
    while (guest && !text_equal(guest->address, address))
        guest = TAILQ_NEXT(guest, link);
    guest = stop_waiting(crowd, guest ?: TAILQ_FIRST(&crowd->waiting));
    log_warning("turned %s away: %zu callers are waiting", guest->address, crowd->max_waiting);
    guest_free(guest);
}

void crowd_add(int fd, void *context)
{
    struct crowd *crowd = context;
    struct guest *guest = NEW(struct guest);
    *guest = (struct guest){
        .task = {.run = serve, .done = see_off}, .crowd = crowd, .fd = fd, .address = address_of_peer(fd)};
    if (crowd->waiting_count >= crowd->max_waiting)
        make_room(crowd, guest->address);
    TAILQ_INSERT_TAIL(&crowd->waiting, guest, link);
    crowd->waiting_count++;
    alarm_soon(crowd->review);
}

void crowd_reconfigure(struct crowd *crowd)
{
    crowd->generation++;
    VEC_FOREACH (config, &crowd->spare_configs)
        config_free(*config);
    VEC_RELEASE(&crowd->spare_configs);
}

struct crowd *crowd_new(struct service *service)
{
    struct crowd *crowd = NEW(struct crowd);
    *crowd = (struct crowd){.service = service,
                            .workers = workers_new(service->loop),
                            .review = alarm_new(service->loop, review, crowd),
                            .max_waiting = MIN(MAX_WAITING, handshake_stranger_limit()),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&crowd->waiting);
    TAILQ_INIT(&crowd->seated);
    return crowd;
}

/* Only reading is shut down, so an answer that is under way still arrives. */
static void dismiss_all(struct crowd *crowd)
{
    struct guest *guest;
    while (crowd->waiting_count)
        guest_free(stop_waiting(crowd, TAILQ_FIRST(&crowd->waiting)));
    TAILQ_FOREACH (guest, &crowd->seated, link)
        (void)shutdown(guest->fd, SHUT_RD);
}

void crowd_free(struct crowd *crowd)
{
    struct timeval step = timeval_of_ms(1);
    int64_t deadline = clock_steady_ms() + PARTING_MS;
    for (dismiss_all(crowd); workers_are_busy(crowd->workers); dismiss_all(crowd)) {
        if (clock_steady_ms() >= deadline) {
            log_warning("exiting with calls unfinished");
            _exit(EXIT_SUCCESS); /* their threads still use what an orderly exit would free */
        }
        (void)event_base_loopexit(crowd->service->loop, &step);
        (void)event_base_dispatch(crowd->service->loop);
    }
    workers_free(crowd->workers);
    alarm_free(crowd->review);
    crowd_reconfigure(crowd);
    free(crowd);
}
