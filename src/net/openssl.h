/* openssl.h: the system's OpenSSL, loaded when first needed.
 *
 * Linking it would double the time that a command takes to start, and a command that talks to its own host
 * uses none of it.
 */
#pragma once

#include <openssl/err.h>
#include <openssl/kdf.h>
#include <openssl/ssl.h>

#include "base/error.h"

/* Any thread may call it. Once it has succeeded, it costs next to nothing. */
bool openssl_load(struct error *err);

/* Good after openssl_load. */
extern struct openssl_calls {
#define CALL(name) __typeof__(name) *(name);
#include "net/openssl_calls.def"
#undef CALL
} openssl;
