/* wire.h: frames on the Unix socket between the execute daemon and a keeper. Nothing here blocks.
 *
 * A keeper links nothing but libc and base, so it cannot use the pool's connections and messages.
 */
#pragma once

#include "base/buffer.h"

enum {
    WIRE_MAX_FRAME = 256 << 20,
    WIRE_FDS = 2 /* a frame that carries descriptors carries this many */
};

struct wire {
    int fd; /* -1 when closed */
    struct buffer in, out;
    size_t taken, sent; /* how far "in" has been handed out, and "out" written */
};

/* Releases the buffers too. */
void wire_close(struct wire *wire);

/* Whatever is added to wire->out between these two is one frame. */
size_t wire_begin_frame(struct wire *wire);
void wire_end_frame(struct wire *wire, size_t begun);

/* Returns whether everything has left. What a lost peer cannot take is dropped: reading shows the loss. */
bool wire_flush(struct wire *wire);
/* For the first frame on a socket, which always fits. Borrows the descriptors. */
void wire_flush_with_fds(struct wire *wire, const int fds[WIRE_FDS]);

/* Reads what has arrived, and returns false once the peer is gone or is not speaking in frames. Descriptors
 * that came with the data are stored in "fds", or refused if that is NULL. */
bool wire_receive(struct wire *wire, int fds[WIRE_FDS]);
/* The next whole frame, which is good until the next receive. */
bool wire_next_frame(struct wire *wire, struct bytes *frame);
