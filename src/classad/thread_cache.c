/* One cache for each thread. */
#include "classad/thread_cache.h"

#include <pthread.h>

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;

static void cache_free(void *pointer)
{
    struct thread_cache *cache = pointer;
    evaluator_free(cache->evaluator);
    for (size_t i = 0; i < RECENT_EXPRS; i++)
        expr_unref(cache->decoded[i]);
    parser_free(cache->parser);
    for (size_t i = 0; i < ORDER_COUNT; i++)
        free(cache->rankings[i]);
    free(cache);
}

static void make_key(void)
{
    if (pthread_key_create(&key, cache_free) != 0)
        abort();
}

struct thread_cache *thread_cache(void)
{
    (void)pthread_once(&key_once, make_key);
    struct thread_cache *cache = pthread_getspecific(key);
    if (!cache) {
        cache = NEW(struct thread_cache);
        cache->evaluator = evaluator_new();
        if (pthread_setspecific(key, cache) != 0)
            abort();
    }
    return cache;
}
