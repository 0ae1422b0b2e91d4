/* cache.h: one user's inputs that have crossed the network to this machine. Any thread may call these, and
 * any call but cache_set_limits may block.
 *
 * A cached file has no name: it is a descriptor that only this process holds. So no job can write to it, no
 * other user can read it, and its space comes back when the process ends, however it ends. Jobs get copies.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cache;

struct cache *cache_new(void);
void cache_free(struct cache *cache);

/* The cache stays within "max_bytes", and within a quarter of the space that is free or its own beyond
 * "floor_bytes". */
void cache_set_limits(struct cache *cache, int64_t max_bytes, int64_t floor_bytes);

enum cache_answer {
    CACHE_HIT,     /* the caller owns "*fd" */
    CACHE_CLAIMED, /* the caller is to fetch the file, and then call cache_settle whatever happens */
    CACHE_COMING,  /* another is fetching it: call cache_await, and look again */
    CACHE_NO_ROOM, /* the caller is to fetch it for itself alone */
};

/* A key stands for one version of one file. "directory" is on the disk that is to hold it. */
enum cache_answer cache_look(struct cache *cache, const char *key, int64_t size, const char *directory,
                             int *fd);
/* Copies the file that was claimed, or with -1 gives the claim up. */
void cache_settle(struct cache *cache, const char *key, int from);
/* Returns when a claim has been settled, or else soon. */
void cache_await(struct cache *cache);

/* Drops what is past the limits or has long been unused. Returns whether anything is left. */
bool cache_trim(struct cache *cache);
/* For when the disk is full. */
void cache_empty(struct cache *cache);
