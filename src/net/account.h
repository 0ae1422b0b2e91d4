/* account.h: this host's accounts. Every call may block on a directory service. */
#pragma once

#include <sys/types.h>

#include "config/config.h"

#define NOBODY "nobody"
/* Set in a master that has a part which is root, and so in its daemons. */
#define WARDEN_VARIABLE "KUNTUR_HAS_WARDEN"

enum {
    NOBODY_ID = 65534
};

struct account {
    uid_t uid;
    gid_t gid;
    char name[256]; /* the number, if it has no name */
};

struct account account_of_uid(uid_t uid);
/* What a master started by root becomes. Never root. */
bool account_of_pool(const struct config *config, struct account *account, struct error *err);
bool account_is_in_group(const struct account *account, gid_t group);
/* For root: takes on a user's groups, except root's own, and leaves root's keys behind. "name" may be NULL.
 */
bool account_enter_groups(const char *name, gid_t gid, struct error *err);

/* Whether this daemon's helpers and jobs run under their users' accounts. Does not block. */
bool account_can_switch(void);
