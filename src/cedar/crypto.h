/* crypto.h: what CEDAR asks of OpenSSL. Private to this folder. */
#pragma once

#include "net/token.h"

enum {
    GCM_IV_BYTES = 16,
    GCM_TAG_BYTES = 16,
    SHA256_BYTES = 32,
    SHA1_BYTES = 20
};

/* AES-256-GCM under one key, for a series of texts in one direction. The first carries a random IV, from
 * which those of the others count up. */
struct cipher;

struct cipher *cipher_new(const struct secret *key, struct error *err);
void cipher_free(struct cipher *cipher);
DEFINE_CLEANUP(struct cipher *, cipher_free)

/* How much longer the next text is when sealed. */
size_t cipher_overhead(const struct cipher *cipher);
/* Both append to "out", and nothing on failure. "bound" is authenticated but not sent. */
bool cipher_seal(struct cipher *cipher, struct bytes bound, struct bytes plain, struct buffer *out);
bool cipher_open(struct cipher *cipher, struct bytes bound, struct bytes sealed, struct buffer *out);

/* One side of ECDH on P-256. Public keys are in Base64. */
struct exchange;

struct exchange *exchange_new(struct buffer *public_key, struct error *err);
bool exchange_finish(const struct exchange *exchange, const char *peers_key, struct secret *key,
                     struct error *err);
void exchange_free(struct exchange *exchange);
DEFINE_CLEANUP(struct exchange *, exchange_free)

/* These append to "out", and are good once OpenSSL is loaded. */
bool sha256(struct bytes text, struct buffer *out);
bool hmac_sha1(const struct secret *key, struct bytes text, struct buffer *out);
void base64_encode(struct bytes data, struct buffer *out);
bool base64_decode(const char *text, struct buffer *out);

/* In constant time. */
bool proofs_equal(struct bytes a, struct bytes b);

static inline struct bytes secret_bytes(const struct secret *secret)
{
    return (struct bytes){(const char *)secret->bytes, SECRET_BYTES};
}
