/* tls.h: TLS 1.3 with a pre-shared key and ECDHE, on buffers rather than sockets. There are no certificates:
 * each end proves that it knows the key. */
#pragma once

#include "net/token.h"

struct tls;

/* Finds the key for the identity that a client shows. */
typedef bool tls_key_finder(struct bytes identity, struct secret *key, void *context, struct error *err);

struct tls *tls_new_client(const char *identity, const struct secret *key, struct error *err);
struct tls *tls_new_server(tls_key_finder *find, void *context, struct error *err);
void tls_free(struct tls *tls);

/* Uses what it needs from the front of "input", and appends what must be sent. */
bool tls_shake(struct tls *tls, struct bytes *input, struct buffer *output, bool *done, struct error *err);

/* After the handshake. Both use all of their input, and append to their output. */
bool tls_seal(struct tls *tls, struct bytes clear, struct buffer *sealed, struct error *err);
bool tls_unseal(struct tls *tls, struct bytes sealed, struct buffer *clear, struct error *err);
