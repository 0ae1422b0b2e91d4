/* trust.h: every decision on what a proven identity may do. Permissions are bits: 1 << enum permission. */
#pragma once

#include <sys/types.h>

#include "net/token.h"
#include "protocol/terms.h"

#define PERMISSION_BIT(name) (1U << PERMISSION_##name)
#define PERMISSIONS_ALL (2 * PERMISSION_BIT(DAEMON) - 1)
/* The scope of a token that holds them all. */
#define SCOPE_ALL "condor:/ADMINISTRATOR condor:/DAEMON"

/* Of a user of this host who calls a daemon. */
unsigned trust_local_client(uid_t uid);
/* Of the bearer of a token that the pool has signed. */
unsigned trust_token(const struct token *token);
/* Whether a daemon that runs as this user may be given our jobs and files. May block. */
bool trust_local_server(const struct config *config, uid_t uid);

const char *permission_name(enum permission permission);
