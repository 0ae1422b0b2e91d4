/* local.h: how the daemon differs as kuntur-local. It joins no manager, and takes no grants: it stays in
 * touch with the access point of its host, and makes a claim for each job that comes. */
#pragma once

#include "execute/links.h"

static inline bool execute_is_local(const struct execute *execute)
{
    return execute->service->role == ROLE_LOCAL;
}

/* Before the daemon looks at its host. */
bool local_prepare(const struct service *service, struct error *err);
void local_connect_access(struct execute *execute);
/* NULL if the daemon takes no more jobs. */
struct claim *local_claim(struct link *link, uint64_t id);
