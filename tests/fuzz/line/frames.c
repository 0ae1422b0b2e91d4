/* Any bytes on a line give parcels or errors, and a parcel that is sent on arrives the same. */
#include <assert.h>
#include <sys/socket.h>

#include "base/file.h"
#include "line/line.h"

enum {
    FITS_IN_A_SOCKET = 4096
};

static void pass_on(struct parcel parcel)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return;
    AUTO_LINE struct line from = line_of(ends[0]), to = line_of(ends[1]);
    struct parcel again;
    struct error err;
    bool has_arrived = line_send(&from, parcel) && line_expect(&to, parcel.kind, &again, &err);
    assert(has_arrived && again.number == parcel.number && again.bytes.size == parcel.bytes.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size > FITS_IN_A_SOCKET || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return 0;
    (void)fd_write_all(ends[0], data, size);
    fd_release(&ends[0]);
    AUTO_LINE struct line line = line_of(ends[1]);
    struct parcel parcel;
    struct error err;
    while (line_receive(&line, &parcel, &err)) {
        AUTO_STRINGS struct strings words = {0};
        parcel_read_words(parcel.bytes, &words);
        pass_on(parcel);
    }
    return 0;
}
