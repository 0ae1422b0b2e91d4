/* channel_pool.c: the newest channel is reused first, so that those left over from a burst grow old and
 * close. */
#include "agent/channel_pool.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "service/alarm.h"

enum {
    KEEP_MS = 15 * 1000
};

struct kept {
    struct channel *channel;
    char *address;
    struct buffer ticket;
    int64_t closes_at;
    TAILQ_ENTRY(kept) link;
};

struct channel_pool {
    TAILQ_HEAD(kept_list, kept) kept; /* newest first */
    struct alarm *timer;
};

static struct channel *take(struct channel_pool *pool, struct kept *kept)
{
    struct channel *channel = kept->channel;
    TAILQ_REMOVE(&pool->kept, kept, link);
    free(kept->address);
    buffer_release(&kept->ticket);
    free(kept);
    return channel;
}

static void close_old(void *context)
{
    struct channel_pool *pool = context;
    int64_t now = clock_steady_ms();
    struct kept *oldest;
    while ((oldest = TAILQ_LAST(&pool->kept, kept_list)) && oldest->closes_at <= now)
        channel_close(take(pool, oldest));
    if (oldest)
        alarm_within(pool->timer, oldest->closes_at - now);
}

struct channel_pool *channel_pool_new(struct event_base *loop)
{
    struct channel_pool *pool = NEW(struct channel_pool);
    TAILQ_INIT(&pool->kept);
    pool->timer = alarm_new(loop, close_old, pool);
    return pool;
}

struct channel *channel_pool_take(struct channel_pool *pool, const char *address, struct bytes ticket)
{
    for (struct kept *kept = TAILQ_FIRST(&pool->kept), *next; kept; kept = next) {
        next = TAILQ_NEXT(kept, link);
        if (!text_equal(kept->address, address) || kept->ticket.size != ticket.size ||
            memcmp(kept->ticket.data, ticket.data, ticket.size) != 0)
            continue;
        /* All that can have come on an idle channel is its end. */
        AUTO_CHANNEL struct channel *channel = take(pool, kept);
        if (!channel_has_input(channel))
            return TAKE(channel);
    }
    return NULL;
}

void channel_pool_keep(struct channel_pool *pool, const char *address, struct bytes ticket,
                       struct channel *channel)
{
    struct kept *kept = NEW(struct kept);
    kept->channel = channel;
    kept->address = xstrdup(address);
    buffer_add(&kept->ticket, ticket.data, ticket.size);
    kept->closes_at = clock_steady_ms() + KEEP_MS;
    TAILQ_INSERT_HEAD(&pool->kept, kept, link);
    alarm_within(pool->timer, KEEP_MS);
}
