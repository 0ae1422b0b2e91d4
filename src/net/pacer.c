#include "net/pacer.h"

#include <event2/event.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    SLICE_MS = 2
};

struct pacer {
    TAILQ_HEAD(, paced) waiting;
    struct event *next_turn; /* pending while the slice is spent */
    int64_t spent_ms;
};

bool pacer_is_busy(const struct pacer *pacer)
{
    return pacer->spent_ms >= SLICE_MS;
}

static void do_work(struct pacer *pacer, const struct paced *paced)
{
    int64_t began = clock_steady_ms();
    paced->work(paced->context);
    pacer->spent_ms += clock_steady_ms() - began;
    if (pacer_is_busy(pacer))
        (void)evtimer_add(pacer->next_turn, &(struct timeval){0});
}

static void on_next_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct pacer *pacer = context;
    pacer->spent_ms = 0;
    for (struct paced *first = NULL; !pacer_is_busy(pacer) && (first = TAILQ_FIRST(&pacer->waiting));) {
        pacer_withdraw(pacer, first);
        do_work(pacer, first);
    }
}

struct pacer *pacer_new(struct event_base *loop)
{
    struct pacer *pacer = NEW(struct pacer);
    TAILQ_INIT(&pacer->waiting);
    pacer->next_turn = evtimer_new(loop, on_next_turn, pacer);
    return pacer;
}

void pacer_free(struct pacer *pacer)
{
    event_free(pacer->next_turn);
    free(pacer);
}

void pacer_run(struct pacer *pacer, struct paced *paced)
{
    if (!pacer_is_busy(pacer)) {
        do_work(pacer, paced);
    } else if (!paced->is_waiting) {
        paced->is_waiting = true;
        TAILQ_INSERT_TAIL(&pacer->waiting, paced, link);
    }
}

void pacer_withdraw(struct pacer *pacer, struct paced *paced)
{
    if (paced->is_waiting)
        TAILQ_REMOVE(&pacer->waiting, paced, link);
    paced->is_waiting = false;
}
