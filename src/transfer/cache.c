/* cache.c: entries are dropped least recently used first, and closed only once the lock is released, since
 * freeing a large file takes a while. */
#include "transfer/cache.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "transfer/bulk.h"

enum {
    MOST_ENTRIES = 16384,
    SHARE_OF_DESCRIPTORS = 4,
    SHARE_OF_DISK = 4,
    UNUSED_MS = 3600 * 1000,
    AWAIT_NS = 50 * 1000 * 1000,
};

struct entry {
    char *key;
    int fd;
    int64_t size, used_at;
    bool is_filled;
    TAILQ_ENTRY(entry) link;
};
TAILQ_HEAD(entry_list, entry);

struct cache {
    _Atomic int64_t max_bytes, floor_bytes;
    size_t most_entries;

    pthread_mutex_t mutex;
    pthread_cond_t settled;
    struct strmap entries;
    struct entry_list filled; /* least recently used first */
    int64_t filled_bytes, claimed_bytes;
};

struct cache *cache_new(void)
{
    struct cache *cache = NEW(struct cache);
    cache->most_entries = MIN(fd_limit() / SHARE_OF_DESCRIPTORS, MOST_ENTRIES);
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&cache->settled, &steady);
    pthread_condattr_destroy(&steady);
    TAILQ_INIT(&cache->filled);
    return cache;
}

void cache_free(struct cache *cache)
{
    cache_empty(cache);
    strmap_release(&cache->entries);
    pthread_cond_destroy(&cache->settled);
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

void cache_set_limits(struct cache *cache, int64_t max_bytes, int64_t floor_bytes)
{
    cache->max_bytes = max_bytes;
    cache->floor_bytes = floor_bytes;
}

static void unlock_and_close(struct cache *cache, struct entry_list *dropped)
{
    pthread_mutex_unlock(&cache->mutex);
    for (struct entry *entry = TAILQ_FIRST(dropped), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        fd_release(&entry->fd);
        free(entry->key);
        free(entry);
    }
}

static void drop_oldest(struct cache *cache, struct entry_list *dropped)
{
    struct entry *entry = TAILQ_FIRST(&cache->filled);
    TAILQ_REMOVE(&cache->filled, entry, link);
    strmap_remove(&cache->entries, entry->key);
    cache->filled_bytes -= entry->size;
    TAILQ_INSERT_TAIL(dropped, entry, link);
}

/* "fd" is any file on the disk. */
static int64_t allowance(const struct cache *cache, int fd)
{
    struct statvfs disk;
    int64_t spare =
        fstatvfs(fd, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize) - cache->floor_bytes : -1;
    return spare < 0 ? 0 : MIN((spare + cache->filled_bytes) / SHARE_OF_DISK, cache->max_bytes);
}

static bool claim(struct cache *cache, const char *key, int64_t size, const char *directory,
                  struct entry_list *dropped)
{
    AUTO_FD int fd = cache->max_bytes ? open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0400) : -1;
    int64_t room = fd < 0 ? 0 : allowance(cache, fd) - cache->claimed_bytes;
    if (size > room)
        return false;
    while (!TAILQ_EMPTY(&cache->filled) &&
           (cache->filled_bytes > room - size || MAP_COUNT(&cache->entries) >= cache->most_entries))
        drop_oldest(cache, dropped);
    if (MAP_COUNT(&cache->entries) >= cache->most_entries)
        return false;
    struct entry *entry = NEW(struct entry);
    *entry = (struct entry){.key = xstrdup(key), .fd = fd_take(&fd), .size = size};
    strmap_put(&cache->entries, key, entry);
    cache->claimed_bytes += size;
    return true;
}

static void mark_used(struct cache *cache, struct entry *entry)
{
    if (entry->is_filled)
        TAILQ_REMOVE(&cache->filled, entry, link);
    entry->is_filled = true;
    entry->used_at = clock_steady_ms();
    TAILQ_INSERT_TAIL(&cache->filled, entry, link);
}

enum cache_answer cache_look(struct cache *cache, const char *key, int64_t size, const char *directory,
                             int *fd)
{
    struct entry_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
    enum cache_answer answer = CACHE_COMING;
    pthread_mutex_lock(&cache->mutex);
    struct entry *entry = strmap_get(&cache->entries, key);
    if (!entry) {
        answer = claim(cache, key, size, directory, &dropped) ? CACHE_CLAIMED : CACHE_NO_ROOM;
    } else if (entry->is_filled) {
        mark_used(cache, entry);
        *fd = fcntl(entry->fd, F_DUPFD_CLOEXEC, 0);
        answer = *fd >= 0 ? CACHE_HIT : CACHE_NO_ROOM;
    }
    unlock_and_close(cache, &dropped);
    return answer;
}

static bool fill(const struct entry *entry, int from)
{
    struct bulk bulk = bulk_begin(entry->fd, entry->size);
    int64_t copied = 0;
    return bulk_copy(&bulk, from, &copied, entry->size) == DISK_COPIED && copied == entry->size;
}

void cache_settle(struct cache *cache, const char *key, int from)
{
    pthread_mutex_lock(&cache->mutex);
    struct entry *entry = strmap_get(&cache->entries, key);
    pthread_mutex_unlock(&cache->mutex);

    bool is_whole = from >= 0 && fill(entry, from);

    struct entry_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
    pthread_mutex_lock(&cache->mutex);
    cache->claimed_bytes -= entry->size;
    if (is_whole) {
        cache->filled_bytes += entry->size;
        mark_used(cache, entry);
    } else {
        strmap_remove(&cache->entries, key);
        TAILQ_INSERT_TAIL(&dropped, entry, link);
    }
    pthread_cond_broadcast(&cache->settled);
    unlock_and_close(cache, &dropped);
}

void cache_await(struct cache *cache)
{
    struct timespec until;
    (void)clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + AWAIT_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + AWAIT_NS) % 1000000000;
    pthread_mutex_lock(&cache->mutex);
    (void)pthread_cond_timedwait(&cache->settled, &cache->mutex, &until);
    pthread_mutex_unlock(&cache->mutex);
}

bool cache_trim(struct cache *cache)
{
    struct entry_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
    int64_t unused_since = clock_steady_ms() - UNUSED_MS;
    pthread_mutex_lock(&cache->mutex);
    const struct entry *oldest = TAILQ_FIRST(&cache->filled);
    int64_t allowed = oldest ? allowance(cache, oldest->fd) : 0;
    while ((oldest = TAILQ_FIRST(&cache->filled)) &&
           (cache->filled_bytes > allowed || oldest->used_at < unused_since))
        drop_oldest(cache, &dropped);
    bool has_entries = MAP_COUNT(&cache->entries);
    unlock_and_close(cache, &dropped);
    return has_entries;
}

void cache_empty(struct cache *cache)
{
    struct entry_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
    pthread_mutex_lock(&cache->mutex);
    while (!TAILQ_EMPTY(&cache->filled))
        drop_oldest(cache, &dropped);
    unlock_and_close(cache, &dropped);
}
