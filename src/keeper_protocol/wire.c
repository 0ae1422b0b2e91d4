/* wire.c: a frame is its size, as four bytes in the host's order, and then its contents. */
#include "keeper_protocol/wire.h"

#include <errno.h>
#include <stdint.h>

#include "base/file.h"
#include "base/passing.h"

enum {
    HEADER_SIZE = sizeof(uint32_t),
    READ_SIZE = 1024,
    KEPT_CAPACITY = 256 * 1024
};

void wire_close(struct wire *wire)
{
    fd_release(&wire->fd);
    buffer_release(&wire->in);
    buffer_release(&wire->out);
    wire->taken = wire->sent = 0;
}

size_t wire_begin_frame(struct wire *wire)
{
    buffer_add(&wire->out, &(uint32_t){0}, HEADER_SIZE);
    return wire->out.size;
}

void wire_end_frame(struct wire *wire, size_t begun)
{
    uint32_t size = (uint32_t)(wire->out.size - begun);
    memcpy(wire->out.data + begun - HEADER_SIZE, &size, HEADER_SIZE);
}

/* One huge job must not leave its storage behind for good. */
static void empty(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
    buffer_truncate(buffer, 0);
}

bool wire_flush(struct wire *wire)
{
    while (wire->sent < wire->out.size) {
        ssize_t sent = send(wire->fd, wire->out.data + wire->sent, wire->out.size - wire->sent,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return false;
        wire->sent = sent < 0 ? wire->out.size : wire->sent + (size_t)sent;
    }
    wire->sent = 0;
    empty(&wire->out);
    return true;
}

void wire_flush_with_fds(struct wire *wire, const int fds[WIRE_FDS])
{
    if (passing_send(wire->fd, buffer_bytes(&wire->out), fds, WIRE_FDS, MSG_DONTWAIT) !=
        (ssize_t)wire->out.size)
        (void)shutdown(wire->fd, SHUT_RDWR);
    empty(&wire->out);
}

/* With its header. Until that has arrived, all that is known is that there will be one. */
static size_t next_frame_size(const struct wire *wire)
{
    uint32_t size = 0;
    if (wire->in.size - wire->taken >= HEADER_SIZE)
        memcpy(&size, wire->in.data + wire->taken, HEADER_SIZE);
    return HEADER_SIZE + (size_t)size;
}

bool wire_receive(struct wire *wire, int fds[WIRE_FDS])
{
    buffer_drop_front(&wire->in, wire->taken);
    wire->taken = 0;
    if (!wire->in.size)
        empty(&wire->in);
    size_t wanted = next_frame_size(wire);
    if (wanted > WIRE_MAX_FRAME)
        return false;

    char *end = buffer_reserve(&wire->in, MAX(wanted, wire->in.size) - wire->in.size + READ_SIZE);
    struct msghdr message = {.msg_iov = &(struct iovec){end, wire->in.capacity - wire->in.size - 1},
                             .msg_iovlen = 1};
    ssize_t got = passing_receive(wire->fd, &message, fds, fds ? WIRE_FDS : 0, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    buffer_commit(&wire->in, (size_t)got);
    return true;
}

bool wire_next_frame(struct wire *wire, struct bytes *frame)
{
    size_t size = next_frame_size(wire);
    if (wire->in.size - wire->taken < size)
        return false;
    *frame = (struct bytes){wire->in.data + wire->taken + HEADER_SIZE, size - HEADER_SIZE};
    wire->taken += size;
    return true;
}
