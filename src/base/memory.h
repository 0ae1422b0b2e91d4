/* memory.h: allocation that aborts rather than fails, and cleanup at the end of a scope. */
#pragma once

#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
void *xmemdup(const void *data, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Moves a pointer out of a variable, so that its cleanup does nothing. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

/* DEFINE_CLEANUP(struct thing *, thing_free) allows "CLEANUP(thing_free) struct thing *thing = ...". */
#define DEFINE_CLEANUP(type, function)                    \
    static inline void function##_at_exit(type *variable) \
    {                                                     \
        if (*variable)                                    \
            (void)function(*variable);                    \
    }
#define CLEANUP(function) __attribute__((cleanup(function##_at_exit)))

static inline void free_at_exit(void *variable)
{
    free(*(void **)variable);
}
#define AUTO_FREE CLEANUP(free)
