/* faults.c: preloaded into a host's processes, it steps their wall clock and slows or fails their syncs. The
 * file that FAKE_FAULTS names holds a struct faults, which the chaos test changes while they run. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

struct faults {
    int64_t clock_step_seconds, sync_delay_ms, sync_errno;
};

static const struct faults none;
static const volatile struct faults *faults = &none;
static int (*real_clock_gettime)(clockid_t, struct timespec *);

__attribute__((constructor)) static void attach(void)
{
    *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    int fd = open(getenv("FAKE_FAULTS") ?: "", O_RDONLY | O_CLOEXEC);
    faults = mmap(NULL, sizeof *faults, PROT_READ, MAP_SHARED, fd, 0);
    if (faults == MAP_FAILED)
        abort();
    (void)close(fd);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

/* Sanitizers read the clock before any constructor has run. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result =
        real_clock_gettime ? real_clock_gettime(clock, now) : (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += faults->clock_step_seconds;
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    struct timespec exact;
    int result = clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}

time_t time(time_t *copy)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    if (copy)
        *copy = now.tv_sec;
    return now.tv_sec;
}

static int sync_badly(long call, int fd)
{
    int64_t delay_ms = faults->sync_delay_ms;
    if (delay_ms)
        (void)nanosleep(&(struct timespec){delay_ms / 1000, delay_ms % 1000 * 1000000}, NULL);
    int failure = (int)faults->sync_errno;
    if (!failure)
        return (int)syscall(call, fd);
    errno = failure;
    return -1;
}

int fsync(int fd)
{
    return sync_badly(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return sync_badly(SYS_fdatasync, fd);
}

int syncfs(int fd)
{
    return sync_badly(SYS_syncfs, fd);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
