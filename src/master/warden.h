/* warden.h: the part of a master that stays root, as the parent of the rest.
 *
 * It starts helpers under users' accounts, passes signals on, and removes the jobs' cgroups at the end. All
 * that it ever reads is a request of fixed size from the rest of the master, which it does not trust. It
 * never reads the configuration again, since a daemon might have changed that.
 */
#pragma once

#include "master/cgroups.h"
#include "master/helper_start.h"

/* The master's socket to it, which lasts through restarts. */
enum {
    WARDEN_FD = 3
};

/* Forks, and returns only in the child, which is still root. The parent takes the cgroups, and closes
 * "outcome_fd", and with it the standard streams, unless that is -1. */
bool warden_split(const struct helper_site *site, struct job_cgroups *cgroups, int outcome_fd,
                  struct error *err);
/* Once the child has left root: it is not to outlive the warden. */
bool warden_follow(pid_t warden, struct error *err);

/* Borrows the descriptors: the helper's socket, and its standard error. */
bool warden_ask(enum helper_kind kind, const char *user, int socket, int log, struct error *err);
