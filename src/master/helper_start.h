/* helper_start.h: how a child of root becomes a user's agent or keeper, and which accounts it refuses. */
#pragma once

#include "net/account.h"
#include "service/service.h"

/* Settled as the master starts. */
struct helper_site {
    const struct config *config;
    struct account pool;
    const char *programs, *copies; /* the second directory is for users who cannot reach the first */
    int programs_fd;
    const struct strings *keeper_cgroups; /* empty if keepers stay in ours */
};

/* Root will run the keeper in this directory, so the pool's account must be unable to replace it. */
bool helper_site_check(const struct helper_site *site, struct error *err);

/* "user" is as service_spawn takes it. Standard error is kept. A refusal is told to the other end of the
 * socket.
 */
_Noreturn void helper_become(const struct helper_site *site, enum helper_kind kind, const char *user,
                             int socket);
