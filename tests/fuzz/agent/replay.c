/* Whatever a log holds, a replay only adds to it and leaves the last event there whole. The input is a byte
 * for the synced offset, and then the log. */
#include <assert.h>

#include "agent/log_file.h"
#include "fuzz/fuzz.h"

#define LAST_EVENT "001 b\n...\n"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static const char events[] = "000 a\n...\n" LAST_EVENT;
    if (!size)
        return 0;
    AUTO_MEMORY_FILE struct memory_file file = memory_file_of(data + 1, size - 1);
    AUTO_BUFFER struct buffer log = {0};
    struct error err;
    int64_t end = 0;
    bool replayed = log_file_replay(file.path, bytes_of_text(events), (uint8_t)*data, &end, &err) &&
                    file_read(file.path, SIZE_MAX, &log, &err);
    assert(replayed && log.size >= size - 1 && memcmp(log.data, data + 1, size - 1) == 0);
    assert(end >= (int64_t)strlen(LAST_EVENT) && (size_t)end <= log.size);
    assert(memcmp(log.data + end - strlen(LAST_EVENT), LAST_EVENT, strlen(LAST_EVENT)) == 0);
    return 0;
}
