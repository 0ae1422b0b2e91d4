/* account.h: this host's accounts. Every call may block on a directory service. */
#pragma once

#include <sys/types.h>

#include "config/config.h"

struct account {
    uid_t uid;
    gid_t gid;
    char name[256]; /* the number, if it has no name */
};

struct account account_of_uid(uid_t uid);
/* What a master started by root becomes. Never root. */
bool account_of_pool(const struct config *config, struct account *account, struct error *err);
