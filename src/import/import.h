/* import.h: HTCondor's spool, carried into ours. All is built in a folder apart, and then put in place. */
#pragma once

#include "base/job.h"
#include "config/config.h"
#include "import/ad_log.h"

struct import {
    const char *source;
    size_t jobs, spooled, finished, accounts;
    struct strings losses; /* what could not be carried */

    const char *spool, *stage;
};

/* Fill in "source". After a failure SPOOL is as it was. */
bool import_site(struct import *import, const struct config *config, struct error *err);

/* Each of these writes in the stage. */
bool import_queue(struct import *import, const struct ad_log *log, const char *database, struct error *err);
bool import_accounts(struct import *import, const struct ad_log *log, const char *database,
                     struct error *err);

struct passwd;
/* Copies what HTCondor keeps for the job, and points its ad to the copy. */
bool import_files(struct import *import, struct job_id id, struct classad *job, const struct passwd *owner,
                  struct error *err);
/* Where HTCondor keeps that. The caller owns the result. */
char *import_files_folder(const struct import *import, struct job_id id) NEVER_NULL;

#define IMPORT_LOSE(import, ...) VEC_PUSH(&(import)->losses, xasprintf(__VA_ARGS__))
