/* stream.h: CEDAR's messages and the values in them, over a socket that blocks. One thread uses a stream.
 *
 * The first failure sticks: after it, nothing is sent and everything reads as zero or empty. So a caller
 * reads a whole message, and then checks once, with cedar_finish. Limits are those of our own protocol.
 */
#pragma once

#include "classad/classad.h"

struct cedar;

/* Takes the descriptor. A peer that is silent, or takes nothing, for "patience_ms" has failed. */
struct cedar *cedar_new(int fd, int patience_ms);
void cedar_free(struct cedar *stream);
DEFINE_CLEANUP(struct cedar *, cedar_free)
void cedar_set_patience(struct cedar *stream, int patience_ms);
/* The longest message that it reads, not counting what cedar_get_bytes takes. At first MESSAGE_MAX_BYTES. */
void cedar_set_limit(struct cedar *stream, size_t bytes);

/* Asks this once, when a frame first shows that the peer has the stream's key, and before any of it is read.
 * A refusal fails the stream. */
void cedar_on_proof(struct cedar *stream, bool (*admit)(void *context, struct error *err), void *context);
/* False, with the first failure. A peer that has gone is ERROR_UNAVAILABLE. */
bool cedar_check(const struct cedar *stream, struct error *err);

int64_t cedar_get_int(struct cedar *stream);
uint8_t cedar_get_byte(struct cedar *stream);
double cedar_get_real(struct cedar *stream);
/* Appends to "out", and returns all of its text. A null string reads as empty. */
const char *cedar_get_text(struct cedar *stream, struct buffer *out);
/* Appends up to so many raw bytes, and returns how many: fewer only where the message ends. */
size_t cedar_get_bytes(struct cedar *stream, size_t most, struct buffer *out);
/* With the two type strings that follow it. The caller owns the result. */
struct classad *cedar_get_ad(struct cedar *stream) NEVER_NULL;
/* Whether the message that is being read has more in it. */
bool cedar_has_more(struct cedar *stream);
/* Drops the rest of the message that is being read, and checks. */
bool cedar_finish(struct cedar *stream, struct error *err);

void cedar_put_int(struct cedar *stream, int64_t value);
void cedar_put_real(struct cedar *stream, double value);
void cedar_put_text(struct cedar *stream, const char *text); /* NULL is the null string */
void cedar_put_bytes(struct cedar *stream, struct bytes bytes);
/* What its parents supply goes too, but not the attributes that HTCondor keeps private. "only" may be NULL.
 */
void cedar_put_ad(struct cedar *stream, const struct classad *ad, const struct attr_set *only);
void cedar_put_untyped_ad(struct cedar *stream, const struct classad *ad);
/* Ends the message that is being written, which may be of any length, and checks. Messages gather until there
 * are many, or until the stream is flushed, waits for input, or is freed. */
bool cedar_send(struct cedar *stream, struct error *err);
bool cedar_flush(struct cedar *stream, struct error *err);
