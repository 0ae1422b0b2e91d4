/* pack.h: the encoding of values in messages and in the database.
 *
 * Integers are LEB128 (signed ones zigzagged), reals their 8 IEEE bytes with the low byte first, bytes a
 * length and the data. Text is bytes and then a NUL, so that it is read in place.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

void pack_uint(struct buffer *out, uint64_t value);
void pack_int(struct buffer *out, int64_t value);
void pack_real(struct buffer *out, double value);
void pack_bytes(struct buffer *out, struct bytes value);
/* NULL packs as "". */
void pack_text(struct buffer *out, const char *value);

/* After bad or missing input "failed" stays set and every read gives zero or "": check it once, at the end.
 */
struct unpacker {
    const char *next, *end;
    bool failed;
};

static inline struct unpacker unpacker_of(struct bytes input)
{
    return input.size ? (struct unpacker){input.data, input.data + input.size, false} : (struct unpacker){0};
}

static inline bool unpacker_has_more(const struct unpacker *in)
{
    return in->next != in->end;
}

void unpacker_fail(struct unpacker *in);

uint64_t unpack_uint(struct unpacker *in);
int64_t unpack_int(struct unpacker *in);
double unpack_real(struct unpacker *in);
/* Both point into the input. */
struct bytes unpack_bytes(struct unpacker *in);
const char *unpack_text(struct unpacker *in);
