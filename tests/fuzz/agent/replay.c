/* Whatever a log holds, a replay only adds to it and leaves the last event there whole. The input is a byte
 * for the synced offset, and then the log. */
#include <assert.h>
#include <sys/mman.h>

#include "agent/log_file.h"
#include "base/file.h"

#define LAST_EVENT "001 b\n...\n"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static const char events[] = "000 a\n...\n" LAST_EVENT;
    if (!size)
        return 0;
    AUTO_FD int fd = memfd_create("log", MFD_CLOEXEC);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO_BUFFER struct buffer log = {0};
    struct error err;
    int64_t end = 0;
    bool replayed =
        fd_write_all(fd, data + 1, size - 1) &&
        log_file_replay(path, (struct bytes){events, strlen(events)}, (uint8_t)*data, &end, &err) &&
        file_read(path, SIZE_MAX, &log, &err);
    assert(replayed && log.size >= size - 1 && memcmp(log.data, data + 1, size - 1) == 0);
    assert(end >= (int64_t)strlen(LAST_EVENT) && (size_t)end <= log.size);
    assert(memcmp(log.data + end - strlen(LAST_EVENT), LAST_EVENT, strlen(LAST_EVENT)) == 0);
    return 0;
}
