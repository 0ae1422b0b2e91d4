/* import.h: HTCondor's spool, carried into ours. All is built in a folder apart, and then put in place. */
#pragma once

#include <sys/types.h>

#include "config/config.h"
#include "import/ad_log.h"

struct import {
    const struct config *config;
    const char *source;
    const char *queue_log, *history; /* NULL if they are in the source, under their usual names */
    bool is_dry_run;

    size_t jobs, dags, to_come, finished, accounts;
    int64_t file_bytes;
    struct findings losses; /* what could not be carried */
    struct findings notes;  /* what was, but needs a look */

    const char *spool;
    const char *stage; /* NULL in a dry run */
    uid_t source_uid;  /* HTCondor's account */
    uid_t pool_uid;    /* ours */
    gid_t pool_gid;
    bool pool_switches_users; /* otherwise every job would run under the pool's account */
};

/* Fill in the first part. After a failure the queue is as it was. */
bool import_site(struct import *import, struct error *err);

/* "database" is in the stage, or NULL. Both may change the ads. */
bool import_queue(struct import *import, struct ad_log *log, const char *database, struct error *err);
bool import_accounts(struct import *import, struct ad_log *log, const char *database, struct error *err);
