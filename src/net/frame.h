/* frame.h: how messages are delimited on a stream. Needs only the C library.
 *
 * A frame is a four-byte header, high byte first, and then the message. The header holds the message's size,
 * and a flag if a descriptor goes with it. Descriptors arrive in order, none later than its frame.
 */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    FRAME_HEADER_BYTES = 4
};

#define FRAME_HAS_FD UINT32_C(0x80000000)

struct frame_header {
    uint32_t size;
    bool has_fd;
};

static inline void frame_header_write(struct frame_header header, void *out)
{
    uint32_t word = htonl(header.size | (header.has_fd ? FRAME_HAS_FD : 0));
    memcpy(out, &word, sizeof word);
}

static inline struct frame_header frame_header_read(const void *in)
{
    uint32_t word;
    memcpy(&word, in, sizeof word);
    word = ntohl(word);
    return (struct frame_header){word & ~FRAME_HAS_FD, (word & FRAME_HAS_FD) != 0};
}
