/* submission.h: sending jobs to an access point. All of them are queued, or none. */
#pragma once

#include "client/client.h"

struct submission;

/* "pool" and "name" are as for client_open_access. All three are borrowed until the submission is freed. */
struct submission *submission_open(const struct config *config, const char *pool, const char *name,
                                   struct error *err);
/* Takes the channel. Such a submission is committed with submission_commit_unchecked, and may then be used
 * for the next. */
struct submission *submission_over(struct channel *channel);
/* Before the commit, this abandons the submission. */
void submission_free(struct submission *submission);
DEFINE_CLEANUP(struct submission *, submission_free)

/* Borrowed, and free for other requests once the commit has succeeded. */
struct channel *submission_channel(const struct submission *submission);

/* The result is borrowed until the next new cluster. */
const struct msg_cluster_reserved *submission_new_cluster(struct submission *submission, struct error *err);
/* Once for each cluster, before its jobs. */
bool submission_set_cluster(struct submission *submission, struct classad *ad, struct error *err);
/* What the next job sets or deletes itself; NULL if it is just like the cluster. */
bool submission_add_job(struct submission *submission, const struct classad *ad, struct error *err);

/* If the answer is lost, this waits for the access point to come back and asks it, so that false means that
 * nothing was queued, unless the error says that it could not find out. */
bool submission_commit(struct submission *submission, struct strings *warnings, struct error *err);
/* For a DAG's engine, which has its own way to find out what became of a commit that was not answered. */
bool submission_add_note(struct submission *submission, const struct msg_dag_note *note, struct error *err);
bool submission_commit_unchecked(struct submission *submission, struct strings *warnings, struct error *err);
