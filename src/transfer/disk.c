/* disk.c: the system calls behind creating, syncing and copying. */
#include "transfer/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
    BUFFER_BYTES = 256 << 10,
    WORTH_ALLOCATING_BYTES = 4 << 20
};

int disk_create(const char *path, mode_t mode)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(path, flags, mode);
    return fd < 0 && errno == EEXIST && unlink(path) == 0 ? open(path, flags, mode) : fd;
}

bool disk_sync(int fd)
{
    return fdatasync(fd) == 0 || errno == EINVAL;
}

bool disk_sync_directory(const char *path, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL)
        return true;
    return error_from_errno(err, "cannot sync the directory '%s'", path);
}

/* ext4 otherwise reserves each block by itself. File systems that can share blocks are better left to do so.
 */
void disk_expect(int fd, int64_t size)
{
    struct statfs disk;
    if (size >= WORTH_ALLOCATING_BYTES && fstatfs(fd, &disk) == 0 && disk.f_type == EXT4_SUPER_MAGIC &&
        (uint64_t)size / (uint64_t)disk.f_bsize < disk.f_bavail)
        (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, lseek(fd, 0, SEEK_CUR), size);
}

static enum disk_copy_result copy_through_memory(int from, int64_t *offset, int64_t end, int to)
{
    AUTO_FREE char *buffer = xmalloc(BUFFER_BYTES);
    while (*offset < end) {
        size_t size = (size_t)MIN(end - *offset, BUFFER_BYTES);
        ssize_t got = TEMP_FAILURE_RETRY(pread(from, buffer, size, *offset));
        if (got < 0)
            return DISK_READ_FAILED;
        if (got == 0)
            break;
        if (!fd_write_all(to, buffer, (size_t)got))
            return DISK_WRITE_FAILED;
        *offset += got;
    }
    return DISK_COPIED;
}

enum disk_copy_result disk_copy(int from, int64_t *offset, int64_t size, int to)
{
    int64_t end = *offset + size;
    while (*offset < end) {
        /* The kernel refuses most copies between file systems, and does not say which file is at fault. */
        if (copy_file_range(from, offset, to, NULL, (size_t)(end - *offset), 0) <= 0)
            return copy_through_memory(from, offset, end, to);
    }
    return DISK_COPIED;
}
