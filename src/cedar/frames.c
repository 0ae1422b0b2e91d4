#include "cedar/frames.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/address.h"
#include "protocol/message.h"

enum {
    HEADER_BYTES = 5,
    FRAME_MAX_BYTES = 1 << 20
};

struct cedar *cedar_new(int fd, int patience_ms)
{
    struct cedar *stream = NEW(struct cedar);
    stream->fd = fd;
    stream->patience_ms = patience_ms;
    stream->limit = MESSAGE_MAX_BYTES;
    return stream;
}

static void direction_release(struct direction *direction)
{
    cipher_free(direction->cipher);
    buffer_release(&direction->transcript);
    buffer_release(&direction->bound);
}

void cedar_free(struct cedar *stream)
{
    if (!stream)
        return;
    struct error ignored;
    (void)cedar_flush(stream, &ignored);
    fd_release(&stream->fd);
    direction_release(&stream->in);
    direction_release(&stream->out);
    buffer_release(&stream->received.bytes);
    buffer_release(&stream->incoming.bytes);
    buffer_release(&stream->outgoing);
    buffer_release(&stream->unsent);
    free(stream);
}

void cedar_set_patience(struct cedar *stream, int patience_ms)
{
    stream->patience_ms = patience_ms;
}

void cedar_set_limit(struct cedar *stream, size_t bytes)
{
    stream->limit = bytes;
}

void cedar_on_proof(struct cedar *stream, bool (*admit)(void *context, struct error *err), void *context)
{
    stream->admit = admit;
    stream->admit_context = context;
}

void frames_fail(struct cedar *stream, enum error_kind kind, const char *format, ...)
{
    if (stream->has_failed)
        return;
    stream->has_failed = true;
    stream->failure.kind = kind;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(stream->failure.text, sizeof stream->failure.text, format, args);
    va_end(args);
}

bool cedar_check(const struct cedar *stream, struct error *err)
{
    if (stream->has_failed)
        *err = stream->failure;
    return !stream->has_failed;
}

/* After a call on the socket has failed: waits until it is worth repeating, or fails the stream. */
static void await(struct cedar *stream, short events)
{
    int wait_ms =
        stream->deadline_ms ? (int)MAX(stream->deadline_ms - clock_steady_ms(), 0) : stream->patience_ms;
    if (errno != EINTR && (errno != EAGAIN || !fd_await(stream->fd, events, wait_ms)))
        frames_fail(stream, ERROR_UNAVAILABLE, "lost the caller: %m");
}

static void write_unsent(struct cedar *stream)
{
    for (size_t at = 0; at < stream->unsent.size && !stream->has_failed;) {
        ssize_t sent =
            send(stream->fd, stream->unsent.data + at, stream->unsent.size - at, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0)
            await(stream, POLLOUT);
        else
            at += (size_t)sent;
    }
    buffer_truncate(&stream->unsent, 0);
}

bool cedar_flush(struct cedar *stream, struct error *err)
{
    write_unsent(stream);
    return cedar_check(stream, err);
}

static void write_frame(struct cedar *stream, struct bytes contents, bool is_last)
{
    struct direction *out = &stream->out;
    uint32_t size = htonl((uint32_t)(contents.size + (out->cipher ? cipher_overhead(out->cipher) : 0)));
    char header[HEADER_BYTES] = {(char)is_last};
    memcpy(header + 1, &size, sizeof size);
    size_t start = stream->unsent.size;
    buffer_add(&stream->unsent, header, sizeof header);
    if (out->cipher) {
        buffer_add(&out->bound, header, sizeof header);
        if (!cipher_seal(out->cipher, buffer_bytes(&out->bound), contents, &stream->unsent))
            frames_fail(stream, ERROR_SYSTEM, "OpenSSL cannot encrypt a message");
        buffer_truncate(&out->bound, 0);
    } else {
        buffer_add(&stream->unsent, contents.data, contents.size);
        if (stream->deadline_ms)
            buffer_add(&out->transcript, stream->unsent.data + start, stream->unsent.size - start);
    }
    if (stream->unsent.size >= FRAME_TARGET_BYTES)
        write_unsent(stream);
}

/* It leaves at least a byte, since the frame that ends a message may not be empty. */
void frames_spill(struct cedar *stream)
{
    size_t at = 0;
    for (; stream->outgoing.size - at > FRAME_TARGET_BYTES; at += FRAME_TARGET_BYTES)
        write_frame(stream, (struct bytes){stream->outgoing.data + at, FRAME_TARGET_BYTES}, false);
    if (at)
        buffer_drop_front(&stream->outgoing, at);
}

bool cedar_send(struct cedar *stream, struct error *err)
{
    frames_spill(stream);
    if (stream->outgoing.size)
        write_frame(stream, buffer_bytes(&stream->outgoing), true);
    buffer_truncate(&stream->outgoing, 0);
    return cedar_check(stream, err);
}

static void intake_compact(struct intake *intake)
{
    if (intake->at)
        buffer_drop_front(&intake->bytes, intake->at);
    intake->at = 0;
}

static bool receive(struct cedar *stream, size_t wanted)
{
    struct intake *received = &stream->received;
    while (!stream->has_failed && intake_rest(received).size < wanted) {
        write_unsent(stream);
        intake_compact(received);
        ssize_t got = recv(stream->fd, buffer_reserve(&received->bytes, FRAME_TARGET_BYTES),
                           FRAME_TARGET_BYTES, MSG_DONTWAIT);
        if (got > 0)
            buffer_commit(&received->bytes, (size_t)got);
        else if (got == 0)
            frames_fail(stream, ERROR_UNAVAILABLE, "the caller has closed the connection");
        else
            await(stream, POLLIN);
    }
    return !stream->has_failed;
}

static void take_frame(struct cedar *stream, const char *frame, size_t size)
{
    struct direction *in = &stream->in;
    struct bytes contents = {frame + HEADER_BYTES, size};
    intake_compact(&stream->incoming);
    if (in->cipher) {
        buffer_add(&in->bound, frame, HEADER_BYTES);
        if (!cipher_open(in->cipher, buffer_bytes(&in->bound), contents, &stream->incoming.bytes))
            frames_fail(stream, ERROR_DENIED, "a message was altered on its way, or is under another key");
        else if (stream->admit)
            stream->has_failed = !TAKE(stream->admit)(stream->admit_context, &stream->failure);
        buffer_truncate(&in->bound, 0);
    } else {
        buffer_add(&stream->incoming.bytes, contents.data, size);
        if (stream->deadline_ms)
            buffer_add(&in->transcript, frame, HEADER_BYTES + size);
    }
    stream->has_last_frame = frame[0] != 0;
}

bool frames_read(struct cedar *stream)
{
    if (stream->has_last_frame || !receive(stream, HEADER_BYTES))
        return false;
    const char *header = intake_rest(&stream->received).data;
    uint32_t size;
    memcpy(&size, header + 1, sizeof size);
    size = ntohl(size);
    stream->charged += HEADER_BYTES + (size_t)size;
    if ((unsigned char)header[0] > 1 || !size || size > FRAME_MAX_BYTES)
        frames_fail(stream, ERROR_INVALID, "the caller does not speak HTCondor's protocol");
    else if (stream->charged > stream->limit)
        frames_fail(stream, ERROR_LIMIT, "the message is too long: the limit is %zu bytes", stream->limit);
    if (!receive(stream, HEADER_BYTES + (size_t)size))
        return false;
    take_frame(stream, intake_rest(&stream->received).data, size);
    stream->received.at += HEADER_BYTES + (size_t)size;
    return !stream->has_failed;
}

bool cedar_finish(struct cedar *stream, struct error *err)
{
    do
        stream->incoming.at = stream->incoming.bytes.size;
    while (stream->charged && frames_read(stream));
    stream->charged = 0;
    stream->has_last_frame = false;
    return cedar_check(stream, err);
}

void frames_begin_handshake(struct cedar *stream)
{
    if (!stream->deadline_ms)
        stream->deadline_ms = clock_steady_ms() + stream->patience_ms;
    buffer_truncate(&stream->in.transcript, 0);
    buffer_truncate(&stream->out.transcript, 0);
}

static bool encrypt_direction(struct direction *direction, const struct direction *other,
                              const struct secret *key, struct error *err)
{
    direction->cipher = cipher_new(key, err);
    return direction->cipher && ((sha256(buffer_bytes(&direction->transcript), &direction->bound) &&
                                  sha256(buffer_bytes(&other->transcript), &direction->bound)) ||
                                 error_set(err, ERROR_SYSTEM, "OpenSSL cannot compute SHA-256"));
}

bool frames_encrypt(struct cedar *stream, const struct secret *key, struct error *err)
{
    stream->deadline_ms = 0;
    return encrypt_direction(&stream->in, &stream->out, key, err) &&
           encrypt_direction(&stream->out, &stream->in, key, err);
}
