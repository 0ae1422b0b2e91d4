/* pacer.h: spreads a crowd's work over turns of the loop, so that whoever is not of the crowd is served
 * promptly. Work is done at once while the turn has time left, and otherwise later, in order of arrival. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct event_base;
struct pacer;

struct paced {
    void (*work)(void *context);
    void *context;
    bool is_waiting;
    TAILQ_ENTRY(paced) link;
};

struct pacer *pacer_new(struct event_base *loop);
/* Nothing may be waiting. */
void pacer_free(struct pacer *pacer);

/* Whether pacer_run would make work wait. */
bool pacer_is_busy(const struct pacer *pacer);
/* Work that is waiting already keeps its place. */
void pacer_run(struct pacer *pacer, struct paced *paced);
/* Does nothing unless it is waiting. */
void pacer_withdraw(struct pacer *pacer, struct paced *paced);
