/* bookkeeper.h: keeps the matchmaker's accounts in $(SPOOL)/accounts.db, writing on another thread.
 *
 * Usage is saved every few seconds; an administrator's change, or a new machine, at once. Matching never
 * waits for the disk, and goes on when that is full.
 */
#pragma once

#include "manager/caller.h"

/* Restores what was saved. */
struct bookkeeper *bookkeeper_new(struct manager *manager, struct error *err);
/* Saves what is left, so it must come before the machines are removed. */
void bookkeeper_free(struct bookkeeper *bookkeeper);

/* After each round. */
void bookkeeper_check(struct bookkeeper *bookkeeper);

/* Answers the caller, once the change is on disk. */
void bookkeeper_edit(struct bookkeeper *bookkeeper, struct caller *caller, const char *user,
                     const struct msg_account_edit *edit);
/* The bookkeeper may be NULL. */
void bookkeeper_forget(struct bookkeeper *bookkeeper, const struct caller *caller);
