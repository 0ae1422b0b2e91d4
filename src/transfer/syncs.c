/* syncs.c: threads that last for one call, since starting one costs far less than a sync. */
#include "transfer/syncs.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_HELPERS = 15,
    SYNCS_A_THREAD = 2
};

struct round {
    size_t count;
    atomic_size_t next;
    bool (*sync)(void *context, size_t number, struct error *err);
    void *context;
    atomic_bool has_failed;
    struct error *err;
};

static void *take_part(void *argument)
{
    struct round *round = argument;
    struct error err;
    for (size_t number; (number = round->next++) < round->count;)
        if (!round->sync(round->context, number, &err) && !atomic_exchange(&round->has_failed, true))
            *round->err = err;
    return NULL;
}

bool syncs_overlap(size_t count, bool (*sync)(void *context, size_t number, struct error *err), void *context,
                   struct error *err)
{
    struct round round = {.count = count, .sync = sync, .context = context, .err = err};
    pthread_t helpers[MOST_HELPERS];
    size_t started = 0;
    while (started < MOST_HELPERS && (started + 1) * SYNCS_A_THREAD < count &&
           pthread_create(&helpers[started], NULL, take_part, &round) == 0)
        started++;
    take_part(&round);
    while (started)
        pthread_join(helpers[--started], NULL);
    return !round.has_failed;
}
