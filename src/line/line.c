#include "line/line.h"

#include <errno.h>

#include "base/file.h"
#include "base/pack.h"
#include "base/passing.h"
#include "net/frame.h"
#include "protocol/message.h"

struct line line_of(int fd)
{
    return (struct line){.fd = fd, .passed_fd = -1};
}

void line_close(struct line *line)
{
    fd_release(&line->fd);
    fd_release(&line->passed_fd);
    buffer_release(&line->frame);
}

static struct buffer begin_frame(enum message_type type)
{
    struct buffer frame = {0};
    buffer_add(&frame, &(uint32_t){0}, FRAME_HEADER_BYTES);
    pack_uint(&frame, type);
    return frame;
}

static bool send_frame(const struct line *line, struct buffer *frame, int fd)
{
    frame_header_write((struct frame_header){.size = (uint32_t)frame->size - FRAME_HEADER_BYTES},
                       frame->data);
    for (size_t done = 0; done < frame->size;) {
        struct bytes rest = {frame->data + done, frame->size - done};
        ssize_t sent = TEMP_FAILURE_RETRY(passing_send(line->fd, rest, &fd, fd >= 0 && !done, 0));
        if (sent < 0)
            return false;
        done += (size_t)sent;
    }
    return true;
}

bool line_send_with_fd(struct line *line, struct parcel parcel, int fd)
{
    AUTO_BUFFER struct buffer frame = begin_frame(MSG_PARCEL);
    pack_uint(&frame, parcel.kind);
    pack_int(&frame, parcel.number);
    pack_bytes(&frame, parcel.bytes);
    return send_frame(line, &frame, fd);
}

bool line_send(struct line *line, struct parcel parcel)
{
    return line_send_with_fd(line, parcel, -1);
}

static bool read_exactly(struct line *line, size_t size)
{
    buffer_truncate(&line->frame, 0);
    while (line->frame.size < size) {
        size_t missing = size - line->frame.size;
        struct msghdr message = {.msg_iov = &(struct iovec){buffer_reserve(&line->frame, missing), missing},
                                 .msg_iovlen = 1};
        ssize_t got =
            TEMP_FAILURE_RETRY(passing_receive(line->fd, &message, &line->passed_fd, line->passed_fd < 0, 0));
        if (got <= 0)
            return false;
        buffer_commit(&line->frame, (size_t)got);
    }
    return true;
}

static bool read_frame(struct line *line)
{
    fd_release(&line->passed_fd);
    if (!read_exactly(line, FRAME_HEADER_BYTES))
        return false;
    size_t size = frame_header_read(line->frame.data).size;
    return size <= MESSAGE_MAX_BYTES && read_exactly(line, size);
}

bool line_receive(struct line *line, struct parcel *parcel, struct error *err)
{
    if (!read_frame(line))
        return error_set(err, ERROR_UNAVAILABLE, "the connection was lost");
    struct unpacker in = unpacker_of(buffer_bytes(&line->frame));
    uint64_t type = unpack_uint(&in), kind = unpack_uint(&in);
    int64_t number = unpack_int(&in);
    if (type == MSG_FAILURE) {
        error_fill(err, (enum error_kind)kind, "%s", unpack_text(&in));
        err->os_errno = (int)number;
        return false;
    }
    *parcel = (struct parcel){(enum parcel_kind)kind, number, unpack_bytes(&in)};
    return (type == MSG_PARCEL && !in.failed) || error_set(err, ERROR_INVALID, "the stream is damaged");
}

bool line_expect(struct line *line, enum parcel_kind kind, struct parcel *parcel, struct error *err)
{
    return line_receive(line, parcel, err) &&
           (parcel->kind == kind || error_set(err, ERROR_INVALID, "the stream is out of order"));
}

static void await_hang_up(struct line *line)
{
    while (read_frame(line))
        continue;
}

void line_finish(struct line *line, int status)
{
    if (line_send(line, (struct parcel){.kind = PARCEL_EXIT, .number = status}))
        await_hang_up(line);
}

void line_fail(struct line *line, const struct error *why)
{
    AUTO_BUFFER struct buffer frame = begin_frame(MSG_FAILURE);
    pack_uint(&frame, why->kind);
    pack_int(&frame, why->os_errno);
    pack_text(&frame, why->text);
    if (send_frame(line, &frame, -1))
        await_hang_up(line);
}

void parcel_read_words(struct bytes bytes, struct strings *words)
{
    for (size_t at = 0; at < bytes.size && memchr(bytes.data + at, '\0', bytes.size - at);) {
        strings_add(words, bytes.data + at);
        at += strlen(bytes.data + at) + 1;
    }
}
