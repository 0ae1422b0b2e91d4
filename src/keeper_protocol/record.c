/* record.c: a record is its size, its hash and its contents. */
#include "keeper_protocol/record.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/map.h"

struct header {
    uint64_t size, hash;
};

bool record_write(int fd, off_t *offset, struct bytes contents)
{
    struct header header = {contents.size, hash_bytes(contents.data, contents.size, false)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)contents.data, contents.size}};
    errno = ENOSPC; /* what a short write means */
    if (pwritev(fd, parts, COUNT_OF(parts), *offset) != (ssize_t)(sizeof header + contents.size))
        return false;
    *offset += (off_t)(sizeof header + contents.size);
    return true;
}

bool record_read(int fd, off_t *offset, struct buffer *contents)
{
    struct header header;
    struct stat file;
    buffer_truncate(contents, 0);
    if (fstat(fd, &file) < 0 || pread(fd, &header, sizeof header, *offset) != sizeof header ||
        header.size > (uint64_t)file.st_size)
        return false;
    char *data = buffer_reserve(contents, header.size);
    if (pread(fd, data, header.size, *offset + (off_t)sizeof header) != (ssize_t)header.size ||
        hash_bytes(data, header.size, false) != header.hash) {
        buffer_truncate(contents, 0);
        return false;
    }
    buffer_commit(contents, header.size);
    *offset += (off_t)(sizeof header + header.size);
    return true;
}
