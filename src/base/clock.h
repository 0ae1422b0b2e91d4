/* clock.h: the two clocks. Durations use the steady one; only what people read uses the wall. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

/* Never steps back, and counts time spent suspended, so that a lease also runs out on a sleeping machine. */
static inline int64_t clock_steady_ms(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline int64_t clock_wall_seconds(void)
{
    return time(NULL);
}

static inline int64_t clock_wall_ms(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline struct timeval timeval_of_ms(int64_t ms)
{
    return ms > 0 ? (struct timeval){ms / 1000, ms % 1000 * 1000} : (struct timeval){0, 0};
}
