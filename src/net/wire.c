#include "net/wire.h"

#include <assert.h>
#include <errno.h>

#include "base/file.h"
#include "base/passing.h"
#include "net/frame.h"

enum {
    READ_BYTES = 64 << 10,
    KEPT_CAPACITY = 8 << 10,
};

static bool queue_is_empty(const struct fd_queue *queue)
{
    return queue->first == queue->count;
}

static int queue_pop(struct fd_queue *queue)
{
    if (queue_is_empty(queue))
        return -1;
    int fd = queue->items[queue->first++].fd;
    if (queue_is_empty(queue))
        queue->first = queue->count = 0;
    return fd;
}

static void queue_release(struct fd_queue *queue)
{
    while (!queue_is_empty(queue))
        fd_release(&(int){queue_pop(queue)});
    VEC_RELEASE(queue);
}

struct wire wire_of(int fd, bool is_remote)
{
    return (struct wire){.fd = fd, .is_remote = is_remote, .message_fd = -1};
}

void wire_drop_output(struct wire *wire)
{
    buffer_release(&wire->out);
    buffer_release(&wire->unsealed);
    queue_release(&wire->fds_out);
    wire->out_sent = 0;
}

void wire_release(struct wire *wire)
{
    wire_drop_output(wire);
    buffer_release(&wire->in);
    queue_release(&wire->fds_in);
    tls_free(TAKE(wire->tls));
    fd_release(&wire->message_fd);
    fd_release(&wire->fd);
}

/* Returns the size of the message. */
static size_t put_frame(struct buffer *out, const struct message *message, bool has_fd)
{
    size_t start = out->size;
    buffer_add(out, (char[FRAME_HEADER_BYTES]){0}, FRAME_HEADER_BYTES);
    message_encode(message, out);
    size_t size = out->size - start - FRAME_HEADER_BYTES;
    frame_header_write((struct frame_header){(uint32_t)size, has_fd}, out->data + start);
    return size;
}

void wire_put_clear(struct wire *wire, const struct message *message)
{
    put_frame(&wire->out, message, false);
}

bool wire_put(struct wire *wire, const struct message *message, int fd, struct error *err)
{
    assert(fd < 0 || !wire->is_remote);
    struct buffer *out = wire->is_remote ? &wire->unsealed : &wire->out;
    size_t start = out->size;
    if (put_frame(out, message, fd >= 0) > MESSAGE_MAX_BYTES) {
        buffer_truncate(out, start);
        fd_release(&fd);
        return error_set(err, ERROR_LIMIT, "the message '%s' is too large: the limit is %d bytes",
                         message_name(message->type), MESSAGE_MAX_BYTES);
    }
    if (fd >= 0)
        VEC_PUSH(&wire->fds_out, (struct passed_fd){fd, start});
    return true;
}

size_t wire_backlog(const struct wire *wire)
{
    return wire->out.size - wire->out_sent + wire->unsealed.size;
}

bool wire_is_blocked(const struct wire *wire)
{
    return wire->out_sent < wire->out.size;
}

static bool lost(struct error *err)
{
    error_from_errno(err, "the connection was lost");
    err->kind = ERROR_UNAVAILABLE;
    return false;
}

/* Sends the next descriptor, with the bytes up to the frame of the one after it. One at a time, so that a
 * read that loses any has lost exactly one. */
static ssize_t send_part(struct wire *wire, size_t *offered)
{
    struct fd_queue *fds = &wire->fds_out;
    size_t end = fds->count - fds->first > 1 ? fds->items[fds->first + 1].offset : wire->out.size;
    *offered = end - wire->out_sent;
    int fd = queue_is_empty(fds) ? -1 : fds->items[fds->first].fd;
    struct bytes part = {wire->out.data + wire->out_sent, *offered};
    ssize_t sent = passing_send(wire->fd, part, &fd, fd >= 0, MSG_DONTWAIT);
    if (sent > 0)
        fd_release(&(int){queue_pop(fds)});
    return sent;
}

/* Only once half is spent, so that each byte is moved a bounded number of times. */
static void drop_sent(struct wire *wire)
{
    if (!wire->out_sent || wire->out_sent < wire->out.size / 2)
        return;
    for (size_t i = wire->fds_out.first; i < wire->fds_out.count; i++)
        wire->fds_out.items[i].offset -= wire->out_sent;
    buffer_drop_front(&wire->out, wire->out_sent);
    wire->out_sent = 0;
}

bool wire_write(struct wire *wire, struct error *err)
{
    if (wire->tls && wire->unsealed.size) {
        if (!tls_seal(wire->tls, buffer_bytes(&wire->unsealed), &wire->out, err))
            return false;
        buffer_truncate(&wire->unsealed, 0);
    }
    for (bool has_room = true; has_room && wire_is_blocked(wire);) {
        size_t offered;
        ssize_t sent = send_part(wire, &offered);
        if (sent < 0 && errno != EAGAIN)
            return lost(err);
        wire->out_sent += (size_t)MAX(sent, 0);
        has_room = sent == (ssize_t)offered;
    }
    drop_sent(wire);
    return true;
}

bool wire_read(struct wire *wire, struct error *err)
{
    if (wire->in_used)
        buffer_drop_front(&wire->in, wire->in_used);
    wire->in_used = 0;

    /* What the buffer has no room for lands on the stack, so that it grows only as far as its traffic needs.
     */
    char spill[READ_BYTES];
    size_t room = wire->in.data && !wire->tls ? MIN(wire->in.capacity - wire->in.size - 1, READ_BYTES) : 0;
    struct iovec parts[] = {{room ? wire->in.data + wire->in.size : NULL, room},
                            {spill, sizeof spill - room}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    struct passed_fd passed = {.fd = -1};
    ssize_t got = passing_receive(wire->fd, &header, &passed.fd, wire->accepts_fds, MSG_DONTWAIT);
    if (got < 0)
        return errno == EAGAIN || lost(err);
    if (got == 0)
        return error_set(err, ERROR_UNAVAILABLE, "the other side closed the connection");
    if (passed.fd >= 0 || (wire->accepts_fds && header.msg_flags & MSG_CTRUNC))
        VEC_PUSH(&wire->fds_in, passed);
    if (wire->tls)
        return tls_unseal(wire->tls, (struct bytes){spill, (size_t)got}, &wire->in, err);
    if (room)
        buffer_commit(&wire->in, MIN(room, (size_t)got));
    if ((size_t)got > room)
        buffer_add(&wire->in, spill, (size_t)got - room);
    return true;
}

struct bytes wire_unread(const struct wire *wire)
{
    return (struct bytes){buffer_text(&wire->in) + wire->in_used, wire->in.size - wire->in_used};
}

bool wire_peek(const struct wire *wire, size_t limit, struct bytes *message, struct error *err)
{
    struct bytes unread = wire_unread(wire);
    *message = (struct bytes){0};
    if (unread.size < FRAME_HEADER_BYTES)
        return true;
    size_t size = frame_header_read(unread.data).size;
    if (size > limit)
        return error_set(err, ERROR_LIMIT, "a message of %zu bytes is too large: the limit is %zu", size,
                         limit);
    if (unread.size - FRAME_HEADER_BYTES >= size)
        *message = (struct bytes){unread.data + FRAME_HEADER_BYTES, size};
    return true;
}

void wire_advance(struct wire *wire)
{
    struct frame_header header = frame_header_read(wire_unread(wire).data);
    wire->in_used += FRAME_HEADER_BYTES + header.size;
    fd_release(&wire->message_fd);
    if (header.has_fd)
        wire->message_fd = queue_pop(&wire->fds_in);
}

static void trim(struct buffer *buffer)
{
    if (!buffer->size && buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
}

void wire_trim(struct wire *wire)
{
    if (wire->in_used && wire->in_used == wire->in.size) {
        buffer_truncate(&wire->in, 0);
        wire->in_used = 0;
    }
    trim(&wire->in);
    trim(&wire->out);
    trim(&wire->unsealed);
}

bool wire_secure(struct wire *wire, struct tls *tls, struct error *err)
{
    struct bytes sealed = wire_unread(wire);
    char *storage = buffer_take(&wire->in);
    wire->in_used = 0;
    wire->tls = tls;
    bool unsealed = tls_unseal(tls, sealed, &wire->in, err);
    free(storage);
    return unsealed;
}
