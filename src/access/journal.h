/* journal.h: makes changes durable. Whatever gathers during one commit goes into the next.
 *
 * A job is written once a commit, as it then stands, however often it changed. A commit that fails for lack
 * of space is tried again; any other failure stops the daemon, since memory is then ahead of the disk for
 * good.
 */
#pragma once

#include "access/access.h"
#include "access/queue.h"

/* Takes the store. */
struct journal *journal_new(struct access *access, struct store *store);
void journal_free(struct journal *journal);

void journal_save_job(struct journal *journal, struct job *job);
/* Moves the job to history, unless it is latent, and frees it once that is durable. */
void journal_retire_job(struct journal *journal, struct job *job);
/* For changes that are added to a commit as it closes: sees that there is one. */
void journal_want_commit(struct journal *journal);
/* The next commit's batch, for other changes. */
struct buffer *journal_batch(struct journal *journal);
/* The same, for a change that borrows so much. */
struct buffer *journal_batch_to_borrow(struct journal *journal, size_t bytes);
/* Adds a batch that was made apart, and leaves it empty. */
void journal_take_batch(struct journal *journal, struct buffer *batch);

/* Calls back, in the order asked and never at once, when all changes made so far are durable. */
void journal_after_commit(struct journal *journal, access_callback *callback, uint64_t id, uint64_t detail);

bool journal_is_idle(const struct journal *journal);
/* Fails while the disk is full. */
bool journal_check_space(const struct journal *journal, struct error *err);

/* Holds history to its configured size. That also happens by itself, when jobs leave and as time passes. */
void journal_trim_soon(struct journal *journal);
/* As journal_check_space, but foresees that so much more would not fit: a commit once begun cannot be
 * withdrawn. */
bool journal_check_room(const struct journal *journal, size_t bytes, struct error *err);
