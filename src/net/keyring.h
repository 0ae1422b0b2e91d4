/* keyring.h: the signing keys and tokens on this host. They are read afresh at each use, so that a new one
 * works without a restart. */
#pragma once

#include "net/token.h"

/* Makes the pool's signing key, unless there is one. */
bool keyring_create(const struct config *config, struct error *err);
/* What signs tokens under this name. ERROR_NOT_FOUND if this host has no such key. */
bool keyring_signing_key(const struct config *config, const char *name, struct secret *key,
                         struct error *err);

/* The pool's key as its file holds it. */
bool keyring_export(const struct config *config, struct buffer *contents, struct error *err);
/* Writes a key file, from the key itself. */
bool keyring_store_key(const char *path, struct bytes key, struct error *err);

/* Gives what root has written to the pool's account, as which the daemons read it. */
bool keyring_hand_over(const struct config *config, const char *path, struct error *err);

/* Signs a new token. With no key name or issuer, it takes the configuration's. */
bool keyring_issue(const struct config *config, struct token_terms terms, struct token *token,
                   struct error *err);

/* Where this user's tokens are. The caller owns the result. */
char *keyring_user_directory(const struct config *config);
/* Called for each line of each file in a directory, with its token or, if that is NULL, with what is wrong.
 * It may take the token's contents. Returning false ends the visit. */
typedef bool token_visitor(const char *path, struct token *token, const struct error *fault, void *context);
void keyring_visit(const char *directory, token_visitor *visit, void *context);

/* What a caller shows to a daemon of that trust domain. A command prefers its user's own token; a daemon
 * never uses one. A holder of the signing key makes itself a token. ERROR_NOT_FOUND if there is none at all.
 */
bool keyring_choose(const struct config *config, const char *trust_domain, const char *user, bool is_daemon,
                    struct token *token, struct error *err);
/* The token that a caller's claims stand for, with the signature that it must prove to know. */
bool keyring_complete(const struct config *config, struct bytes claims, struct token *token,
                      struct error *err);
