/* trust.h: the levels of permission, as bits (1 << enum permission) and as a token's scopes. */
#pragma once

#include <sys/types.h>

#include "net/token.h"
#include "protocol/terms.h"

/* The pool's own identity, whatever its account is called. */
#define POOL_USER "condor"

/* The permissions before this one have lists and scopes of their own. */
#define LEVEL_COUNT PERMISSION_ADVERTISE

#define PERMISSION_BIT(name) (1U << PERMISSION_##name)
#define PERMISSIONS_ALL (2 * PERMISSION_BIT(ADVERTISE) - 1)
#define PERMISSIONS_OF_MACHINE (PERMISSION_BIT(ADVERTISE_STARTD) | PERMISSION_BIT(ADVERTISE_MASTER))
#define PERMISSIONS_TO_ADVERTISE (PERMISSIONS_OF_MACHINE | PERMISSION_BIT(ADVERTISE_SCHEDD))

const char *permission_name(enum permission permission);
bool permission_parse(const char *name, enum permission *level, struct error *err);
unsigned permission_with_implied(enum permission level);

/* The longest message to take from one who holds these, so that a reader cannot hold much memory. */
size_t message_limit_for(unsigned permissions);

/* NULL for no levels, which is no limit. The caller owns the result. */
char *scope_of_levels(unsigned chosen);
/* The most that a token of this scope, which may be NULL, can do at that daemon. */
unsigned scope_limit(const char *scope, enum role role);

/* Says that the deed needs a level which the identity lacks, and what withholds it. "scope" may be NULL. */
void permission_explain(enum permission level, const char *identity, const char *scope, const char *deed,
                        struct error *err);

/* Whether a daemon that runs as this user may be given our jobs and files. May block. */
bool trust_local_server(const struct config *config, uid_t uid);
