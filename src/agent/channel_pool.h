/* channel_pool.h: channels to access points that are kept between transfers. Only the loop's thread calls
 * these. */
#pragma once

#include "net/channel.h"

struct channel_pool;
struct event_base;

struct channel_pool *channel_pool_new(struct event_base *loop);

/* NULL if no live channel was opened to that address with that ticket. */
struct channel *channel_pool_take(struct channel_pool *pool, const char *address, struct bytes ticket);
/* Takes a channel on which nothing is under way. It is closed unless it is wanted again soon. */
void channel_pool_keep(struct channel_pool *pool, const char *address, struct bytes ticket,
                       struct channel *channel);
