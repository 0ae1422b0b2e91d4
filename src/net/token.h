/* token.h: HTCondor's IDTOKENS, which are JSON Web Tokens signed with HMAC-SHA256.
 *
 * A token is "HEADER.PAYLOAD.SIGNATURE". The first two parts, its claims, are shown to a peer. The signature
 * never travels: it is the secret that the bearer shares with every holder of the signing key.
 */
#pragma once

#include "config/config.h"

enum {
    SECRET_BYTES = 32,
    TOKEN_MAX_BYTES = 8192
};

struct secret {
    unsigned char bytes[SECRET_BYTES];
};

/* HKDF-SHA256. */
bool secret_derive(struct bytes material, const char *salt, const char *purpose, struct secret *secret,
                   struct error *err);

/* Owns its strings. A zeroed one is empty. */
struct token {
    char *claims; /* as they were signed */
    char *key_name, *issuer, *user, *domain;
    char *scope;        /* NULL if it has none */
    int64_t expires_at; /* on the wall clock; INT64_MAX if never */
    struct secret signature;
};

void token_release(struct token *token);
#define AUTO_TOKEN __attribute__((cleanup(token_release)))

/* Neither checks the signature or the time. The first leaves the signature zero. */
bool token_parse_claims(struct bytes claims, struct token *token, struct error *err);
bool token_parse(const char *text, struct token *token, struct error *err);

/* An unsigned token for the key POOL. "scope" may be NULL, and "expires_at" INT64_MAX. */
bool token_compose(const char *issuer, const char *identity, const char *scope, int64_t expires_at,
                   struct token *token, struct error *err);
bool token_sign(struct token *token, const struct secret *key, struct error *err);
bool token_check_time(const struct token *token, int64_t now, struct error *err);
/* The caller owns the result. */
char *token_format(const struct token *token);
