/* token.h: HTCondor's IDTOKENS, which are JSON Web Tokens signed with HMAC-SHA256.
 *
 * A token is "HEADER.PAYLOAD.SIGNATURE". The first two parts, its claims, are shown to a peer. The signature
 * never travels: it is the secret that the bearer shares with every holder of the signing key.
 */
#pragma once

#include "classad/classad.h"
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
bool secret_derive_salted(struct bytes material, struct bytes salt, const char *purpose,
                          struct secret *secret, struct error *err);

/* Up to 256 random hexadecimal digits, and a NUL. */
bool secret_draw_digits(char *digits, size_t count, struct error *err);

/* Owns its strings. A zeroed one is empty. */
struct token {
    char *claims; /* as they were signed */
    char *key_name, *issuer, *user, *domain;
    bool has_domain;  /* otherwise "domain" is the issuer, and a daemon takes its UID_DOMAIN */
    char *scope, *id; /* NULL if it has none */
    char *machine;    /* the one host whose daemons it is for, or NULL */
    char *serves;     /* the one user whose jobs that host may get, or NULL */
    bool holds_key;   /* its bearer signed it itself */
    int64_t issued_at;
    int64_t expires_at; /* on the wall clock; INT64_MAX if never */
    struct secret signature;
};

void token_release(struct token *token);
#define AUTO_TOKEN __attribute__((cleanup(token_release)))

/* Neither checks the signature or the time. The first leaves the signature zero. */
bool token_parse_claims(struct bytes claims, struct token *token, struct error *err);
bool token_parse(const char *text, struct token *token, struct error *err);

/* What goes into a new token. Only the first three are needed. */
struct token_terms {
    const char *key_name, *issuer, *identity;
    const char *scope, *machine, *serves;
    bool holds_key;
    int64_t expires_at; /* 0 is never */
};

/* The token is not signed yet. */
bool token_compose(const struct token_terms *terms, struct token *token, struct error *err);
bool token_sign(struct token *token, const struct secret *key, struct error *err);
bool token_check_time(const struct token *token, int64_t now, struct error *err);
/* The caller owns the result. */
char *token_format(const struct token *token);
/* Appends "Header: JSON Payload: JSON". */
void token_describe(const struct token *token, struct buffer *out);
/* Its claims under their names in the token, for SEC_TOKEN_REVOCATION_EXPR. The caller owns the result. */
struct classad *token_ad(const struct token *token);
