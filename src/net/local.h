/* local.h: what a daemon keeps in $(RUN): two Unix sockets and a lock. Paths may be of any length. */
#pragma once

#include <sys/types.h>

#include "net/role.h"

/* The argv[0] of every process that a master starts, from its program and $(RUN), so that strays can be
 * found. The environment would not do: a keeper hides its own. */
#define PROCESS_TITLE_FORMAT "%s (%s)"

enum local_file {
    LOCAL_CLIENTS, /* the socket whose callers are known by their credentials */
    LOCAL_CALLS,   /* the socket for connections that have yet to prove who they are */
    LOCAL_LOCK,    /* held while the daemon lives */
};

/* The caller owns the result. */
char *local_path(const struct config *config, enum role role, enum local_file file);

/* Replaces any socket that is there. Every user may connect. */
int local_listen(const char *path, struct error *err);
/* "may_wait" is for room in the listener's queue. If nothing answers, the error is ERROR_UNAVAILABLE. */
int local_connect(const char *path, bool may_wait, uid_t *owner, struct error *err);
/* The same to a daemon of this host, refusing a socket whose owner is not to be trusted. */
int local_dial(const struct config *config, enum role role, enum local_file file, bool may_wait,
               struct error *err);
bool local_peer_uid(int fd, uid_t *uid, struct error *err);

/* Returns the descriptor that holds the lock. If another has it, the error is ERROR_UNAVAILABLE. */
int local_lock(const struct config *config, enum role role, struct error *err);
/* The process that holds the lock, or 0. The holder itself must not ask: that would release it. */
pid_t local_lock_holder(const struct config *config, enum role role);
