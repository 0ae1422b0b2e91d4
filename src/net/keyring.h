/* keyring.h: the signing keys and tokens on this host. They are read afresh at each use, so that a new one
 * works without a restart. */
#pragma once

#include "net/token.h"

/* Makes the pool's signing key, unless there is one. */
bool keyring_create(const struct config *config, struct error *err);
/* What signs tokens under this name. ERROR_NOT_FOUND if this host has no such key. */
bool keyring_signing_key(const struct config *config, const char *name, struct secret *key,
                         struct error *err);

/* What a caller shows to a daemon of that trust domain. A command prefers its user's own token; a daemon
 * never uses one. A holder of the signing key makes itself a token with every permission. */
bool keyring_choose(const struct config *config, const char *trust_domain, const char *user, bool is_daemon,
                    struct token *token, struct error *err);
/* The token that a caller's claims stand for, with the signature that it must prove to know. */
bool keyring_complete(const struct config *config, struct bytes claims, struct token *token,
                      struct error *err);
