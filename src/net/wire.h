/* wire.h: one socket's frames, descriptors and encryption. Nothing here waits: conn.c drives it from an event
 * loop and channel.c with poll. */
#pragma once

#include "net/tls.h"
#include "protocol/message.h"

/* What comes before the call at a host's port. No other protocol of HTCondor's starts with its first byte. */
#define PREAMBLE_MAGIC "KNT1"

enum {
    PREAMBLE_MAGIC_BYTES = sizeof PREAMBLE_MAGIC - 1,
    /* The most that a peer may send in one frame before it has proved who it is. */
    CLEAR_MAX_BYTES = 4096,
};

struct passed_fd {
    int fd;        /* -1 if the kernel could not give it to us */
    size_t offset; /* of its frame in the output */
};

struct fd_queue {
    struct passed_fd *items;
    size_t count, capacity, first;
};

struct wire {
    int fd;
    bool is_remote;   /* messages wait in "unsealed" until there is TLS */
    bool accepts_fds; /* otherwise the kernel discards them */
    struct tls *tls;  /* set when the handshake is over */
    struct buffer in, out, unsealed;
    size_t in_used, out_sent;
    struct fd_queue fds_in, fds_out;
    int message_fd; /* came with the last frame */
};

/* Takes the descriptor, which may be -1 until the socket is known. */
struct wire wire_of(int fd, bool is_remote);
void wire_release(struct wire *wire);

/* Takes "fd", which is -1 for none. Nothing is queued if the message is too large. */
bool wire_put(struct wire *wire, const struct message *message, int fd, struct error *err);
/* For the handshake: goes out as it is, before every message. */
void wire_put_clear(struct wire *wire, const struct message *message);
size_t wire_backlog(const struct wire *wire);
/* Writes what the kernel will take. If wire_is_blocked afterwards, call again when the socket is writable. */
bool wire_write(struct wire *wire, struct error *err);
bool wire_is_blocked(const struct wire *wire);
void wire_drop_output(struct wire *wire);

/* Reads once, and so ends the life of earlier frames. The end of the stream is ERROR_UNAVAILABLE. */
bool wire_read(struct wire *wire, struct error *err);
struct bytes wire_unread(const struct wire *wire);
/* Looks at the next frame's message, whose data is NULL until all of it is here. */
bool wire_peek(const struct wire *wire, size_t limit, struct bytes *message, struct error *err);
/* Moves past the frame that wire_peek has shown, and sets "message_fd". */
void wire_advance(struct wire *wire);
/* Lets go of large buffers that are empty, and so ends the life of earlier frames. */
void wire_trim(struct wire *wire);

/* Takes the finished TLS, and decrypts what has already arrived. */
bool wire_secure(struct wire *wire, struct tls *tls, struct error *err);

/* How long the sender of this heartbeat may be silent before it is taken for dead. */
static inline int heartbeat_silence_limit_ms(const struct msg_heartbeat *heartbeat)
{
    return 5 * (int)MIN(heartbeat->interval_ms, 3600 * 1000);
}
