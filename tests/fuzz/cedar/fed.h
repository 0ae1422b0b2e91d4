/* fed.h: a stream whose peer has sent some bytes, and nothing after them. */
#pragma once

#include <assert.h>
#include <sys/socket.h>

#include "cedar/frames.h"

struct fed {
    struct cedar *stream, *peer;
};

static inline struct fed fed_make(struct bytes input)
{
    int fds[2];
    int status = socketpair(AF_UNIX, SOCK_STREAM, 0, fds);
    assert(status == 0);
    (void)shutdown(fds[1], SHUT_WR);
    struct fed fed = {cedar_new(fds[0], 0), cedar_new(fds[1], 0)};
    buffer_add(&fed.stream->received.bytes, input.data, input.size);
    return fed;
}

static inline void fed_release(struct fed *fed)
{
    cedar_free(fed->stream);
    cedar_free(fed->peer);
}
#define AUTO_FED __attribute__((cleanup(fed_release)))
