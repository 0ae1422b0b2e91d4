/* line.h: one end of a stream, on a Unix socket. Every call blocks.
 *
 * It speaks the pool's frames without linking the pool's messages, so that it can run inside any container.
 * Nothing is read ahead, so the descriptor may be polled.
 */
#pragma once

#include "base/text.h"
#include "protocol/parcel.h"

struct parcel {
    enum parcel_kind kind;
    int64_t number;
    struct bytes bytes;
};

struct line {
    int fd;
    int passed_fd; /* came with the last parcel, or -1; closed with the next unless it is taken */
    struct buffer frame;
};

/* Takes the descriptor, which may be -1. */
struct line line_of(int fd);
void line_close(struct line *line);
#define AUTO_LINE __attribute__((cleanup(line_close)))

/* These return whether the peer is still there. The second borrows the descriptor. */
bool line_send(struct line *line, struct parcel parcel);
bool line_send_with_fd(struct line *line, struct parcel parcel, int fd);

/* The parcel is good until the next receive. A failure is the error that it carries, and a lost peer is
 * ERROR_UNAVAILABLE. */
bool line_receive(struct line *line, struct parcel *parcel, struct error *err);
bool line_expect(struct line *line, enum parcel_kind kind, struct parcel *parcel, struct error *err);

/* Both send the stream's last word, and wait for the peer to hang up. */
void line_finish(struct line *line, int status);
void line_fail(struct line *line, const struct error *why);

/* Appends. What follows the last NUL is left out. */
void parcel_read_words(struct bytes bytes, struct strings *words);
