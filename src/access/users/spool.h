/* spool.h: jobs whose files the access point keeps: spooled input and results, and what attempts have saved.
 *
 * Each user's are in $(SPOOL)/users/NAME (see shelf.h), which only that user's agent touches.
 */
#pragma once

#include "access/clients.h"
#include "access/queue.h"

/* How a ticket's machine begins when the ticket is a client's. No machine may be so named. */
#define SPOOL_CLIENT_MARK '@'

struct spool *spool_new(struct access *access);
void spool_free(struct spool *spool);
/* Once the queue is loaded: starts the agent of each user who has anything there, so that it is looked
 * through. */
bool spool_recover(struct spool *spool, struct error *err);

/* The caller owns the result. */
char *spool_directory(const struct spool *spool, const struct owner *owner) NEVER_NULL;
/* Answers spool_found. */
void spool_review(struct spool *spool, struct conn *agent, const struct owner *owner, struct bytes jobs);

/* For each job of a submission, before it is stored. */
void spool_adopt(const struct client *client, const struct job *job);
/* For each job as it leaves for history. */
void spool_forget(struct spool *spool, const struct job *job);

/* Whether the holder of a ticket for "machine" may send the job's input, or else fetch its results. */
bool spool_allows(const struct access *access, const char *machine, const struct job *job, bool sends);

/* The requests of clients. */
bool spool_open(struct client *client, struct error *err);
void spool_await_log(struct client *client, struct job_id id);
bool spool_done(struct client *client, const struct msg_spool_done *done, struct error *err);
