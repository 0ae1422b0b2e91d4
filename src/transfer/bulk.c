/* bulk.c: choosing the way of each step, and writing past the cache. */
#include "transfer/bulk.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/file.h"

enum {
    /* A cache that takes 1 GB a second is left to it. */
    QUICK_STEP_US = BULK_STEP_BYTES / 1000,
    STEPS_AVERAGED = 4,
    STEPS_REMEMBERED = 64
};

bool pace_favours_direct(const struct pace *pace)
{
    return pace->cached_us > MAX(QUICK_STEP_US, 2 * pace->direct_us);
}

/* The other way's cost fades, so that it is tried again: the sooner, the less it lost by. */
void pace_note(struct pace *pace, bool was_direct, int64_t us)
{
    int64_t *taken = was_direct ? &pace->direct_us : &pace->cached_us;
    int64_t *other = was_direct ? &pace->cached_us : &pace->direct_us;
    *taken = *taken ? *taken + (us - *taken) / STEPS_AVERAGED : us;
    *other -= *other / STEPS_REMEMBERED;
}

/* Other file systems are remote, or keep checksums that a source which changes meanwhile would spoil. */
struct bulk bulk_begin(int fd, int64_t size)
{
    disk_expect(fd, size);
    struct statfs disk;
    return (struct bulk){.fd = fd,
                         .awaited = size,
                         .may_go_direct =
                             size >= BULK_HUGE_BYTES && fstatfs(fd, &disk) == 0 &&
                             (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC)};
}

static int64_t now_us(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Returns how much was written. */
static int64_t write_direct(int fd, const void *step)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_DIRECT) < 0)
        return 0;
    ssize_t written = write(fd, step, BULK_STEP_BYTES);
    (void)fcntl(fd, F_SETFL, flags);
    return MAX(written, 0);
}

/* Only the kernel reads the map, so a source that shrinks raises no signal. Its last page reads as whole. */
static int64_t copy_direct(int from, int64_t offset, int to)
{
    void *step = mmap(NULL, BULK_STEP_BYTES, PROT_READ, MAP_SHARED | MAP_POPULATE, from, offset);
    if (step == MAP_FAILED)
        return 0;
    int64_t written = write_direct(to, step);
    (void)munmap(step, BULK_STEP_BYTES);
    struct stat st;
    if (fstat(from, &st) == 0 && st.st_size >= offset + written)
        return written;
    (void)lseek(to, -written, SEEK_CUR);
    return 0;
}

/* Whatever stops a direct write, the usual way takes over, and knows whose fault it is. */
enum disk_copy_result bulk_copy(struct bulk *bulk, int from, int64_t *offset, int64_t size)
{
    int64_t end = *offset + size;
    while (bulk->may_go_direct && end - *offset >= BULK_STEP_BYTES) {
        int64_t began = now_us(), step_end = *offset + BULK_STEP_BYTES;
        bool is_direct = pace_favours_direct(&bulk->pace);
        enum disk_copy_result result = DISK_COPIED;
        if (is_direct)
            *offset += copy_direct(from, *offset, bulk->fd);
        else if ((result = disk_copy(from, offset, BULK_STEP_BYTES, bulk->fd)) != DISK_COPIED)
            return result;
        pace_note(&bulk->pace, is_direct, now_us() - began);
        bulk->may_go_direct = *offset == step_end;
    }
    return disk_copy(from, offset, end - *offset, bulk->fd);
}

void bulk_release(struct bulk *bulk)
{
    free(TAKE(bulk->gathered));
}

/* "piece" lies within one step. */
static bool add_to_step(struct bulk *bulk, const char *piece, size_t size)
{
    if (!bulk->gathered)
        return fd_write_all(bulk->fd, piece, size);
    memcpy(bulk->gathered + bulk->step_bytes, piece, size);
    if (bulk->step_bytes + (int64_t)size < BULK_STEP_BYTES)
        return true;
    int64_t written = write_direct(bulk->fd, bulk->gathered);
    bulk->may_go_direct = written == BULK_STEP_BYTES;
    return fd_write_all(bulk->fd, bulk->gathered + written, (size_t)(BULK_STEP_BYTES - written));
}

static void turn_step(struct bulk *bulk)
{
    pace_note(&bulk->pace, bulk->gathered, bulk->step_us);
    bulk->step_bytes = bulk->step_us = 0;
    if (!bulk->may_go_direct || bulk->awaited < BULK_STEP_BYTES || !pace_favours_direct(&bulk->pace))
        bulk_release(bulk);
    else if (!bulk->gathered)
        bulk->gathered = aligned_alloc((size_t)getpagesize(), BULK_STEP_BYTES);
}

bool bulk_write(struct bulk *bulk, struct bytes piece)
{
    for (size_t done = 0, size; done < piece.size; done += size) {
        size = MIN(piece.size - done, (size_t)(BULK_STEP_BYTES - bulk->step_bytes));
        int64_t began = now_us();
        if (!add_to_step(bulk, (const char *)piece.data + done, size))
            return false;
        bulk->step_us += now_us() - began;
        bulk->step_bytes += (int64_t)size;
        bulk->awaited -= (int64_t)size;
        if (bulk->step_bytes == BULK_STEP_BYTES)
            turn_step(bulk);
    }
    return true;
}
