/* frames.h: the inside of a stream, which turns messages into frames and back. Private to this folder.
 *
 * A frame is a byte that says whether it ends its message, a size of four bytes, and the contents.
 */
#pragma once

#include "cedar/crypto.h"
#include "cedar/stream.h"

enum {
    FRAME_TARGET_BYTES = 64 << 10
};

/* Bytes that are consumed from the front. */
struct intake {
    struct buffer bytes;
    size_t at;
};

struct direction {
    struct cipher *cipher;    /* NULL while the stream is clear */
    struct buffer transcript; /* the clear frames of the handshake */
    struct buffer bound;      /* what the next frame's tag covers besides the frame */
};

struct cedar {
    int fd, patience_ms;
    int64_t deadline_ms; /* of the handshake, on the steady clock; otherwise 0 */
    bool has_failed;
    struct error failure;
    struct direction in, out;
    bool (*admit)(void *context, struct error *err); /* NULL once it has been asked */
    void *admit_context;

    struct intake received, incoming; /* frames as they came, and the message in them */
    bool has_last_frame;
    size_t limit, charged; /* "charged" is 0 between messages */

    struct buffer outgoing, unsent; /* the end of a message, and whole frames */
};

/* Keeps only the first failure. */
void frames_fail(struct cedar *stream, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);

static inline struct bytes intake_rest(const struct intake *intake)
{
    return (struct bytes){buffer_text(&intake->bytes) + intake->at, intake->bytes.size - intake->at};
}

/* Adds a frame to "incoming". False at the end of the message, and on failure. */
bool frames_read(struct cedar *stream);
/* Makes frames of all but the end of "outgoing". */
void frames_spill(struct cedar *stream);

/* From here the frames count towards the transcript, and all waits together have the stream's patience. */
void frames_begin_handshake(struct cedar *stream);
/* Between messages. The first encrypted frame each way vouches for the transcript. */
bool frames_encrypt(struct cedar *stream, const struct secret *key, struct error *err);
