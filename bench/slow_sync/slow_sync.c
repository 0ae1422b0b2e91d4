/* slow_sync.c: a library for LD_PRELOAD, which adds 10 ms to every sync. */
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DELAY_US = 10000
};

static int sync_slowly(long call, int fd)
{
    (void)usleep(DELAY_US);
    return (int)syscall(call, fd);
}

int fsync(int fd)
{
    return sync_slowly(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return sync_slowly(SYS_fdatasync, fildes);
}
