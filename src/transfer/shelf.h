/* shelf.h: a user's spool at the access point. Every call may block.
 *
 * Job 12.3 has the directory "12.3" there, and perhaps the event log "12.3.log". The directory holds shelves:
 * sets of files, under their names in the sandbox, that are only ever replaced whole. A new set is written to
 * "NAME.draft", synced, and renamed to "NAME.N" with the next number; the highest number is the shelf.
 */
#pragma once

#include "base/job.h"
#include "base/text.h"
#include "transfer/plan.h"
#include "transfer/receiver.h"

#define SHELF_INPUT "input"
#define SHELF_SAVED "saved"
#define SHELF_OUTPUT "output"

/* Makes the spool if need be, and checks that it is this user's alone. */
bool shelf_prepare_spool(const char *spool, struct error *err);
/* Appends the packed key of each job that has something there. */
void shelf_list_jobs(const char *spool, struct buffer *keys);
bool shelf_drop_job(const char *spool, struct job_id job, struct error *err);

/* The caller owns the result. */
char *shelf_log_path(const char *spool, struct job_id job) NEVER_NULL;
/* Sets "*path", which the caller owns, to NULL if the job has no such shelf. */
bool shelf_find(const char *spool, struct job_id job, const char *shelf, char **path, struct error *err);

/* The shelf's next contents. Two drafts of one shelf must not overlap. */
struct shelf_draft;

/* Borrows the arguments. The plan, if there is one, limits what may come. */
struct shelf_draft *shelf_draft_new(const char *spool, struct job_id job, const char *shelf,
                                    const struct plan *plan, struct error *err);
/* Removes it, unless it was published. */
void shelf_draft_free(struct shelf_draft *draft);
struct sink *shelf_draft_sink(struct shelf_draft *draft);
/* After the last file. */
bool shelf_draft_sync(struct shelf_draft *draft, struct error *err);
bool shelf_draft_publish(struct shelf_draft *draft, struct error *err);
