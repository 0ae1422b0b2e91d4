/* materializer.h: clusters with max_materialize or max_idle, whose jobs join the queue a few at a time.
 *
 * All the jobs are stored at submission, but those without JobMaterializeDate are latent: nobody sees them,
 * and they have no status, policy or events. Orders for the whole cluster reach them too. The limits in
 * force, and JobMaterializePaused, are those of the next latent job, so a materializer stores nothing of its
 * own.
 */
#pragma once

#include "access/lifecycle.h"

struct materializers *materializers_new(struct access *access);
void materializers_free(struct materializers *all);
/* For the journal, as a commit closes: lets jobs in, and logs the end of clusters. */
void materializers_review(struct materializers *all);

/* For a cluster that has no jobs yet. It gets a materializer only if it has limits. */
void materializer_attach(struct materializers *all, struct cluster *cluster);
/* For each job of a submission, in order: makes it latent, unless there is room for it. */
void materializer_take_new(struct job *job, int64_t now);
void materializer_take_stored(struct job *job);
/* Completes the cluster's ad, once TotalSubmitProcs is set. */
void materializer_finish_submission(struct cluster *cluster);

/* Whether the owner may have these clusters' latent jobs, as well as those in the queue. */
bool materializer_check_limit(const struct access *access, struct cluster *const *clusters, size_t count,
                              struct error *err);

/* From the queue: "change" is 1 or -1. */
void materializer_count(const struct job *job, int change);
void materializer_note_retired(const struct job *job);
void materializer_note_gone(const struct job *job);

/* While an order works through the cluster, no job may slip past it into the queue. The id 0 is none. */
void materializer_lock(struct access *access, int32_t id, int change);
/* For latent jobs. They return whether anything changed. */
bool latent_hold(struct access *access, struct job *job, struct hold hold);
bool latent_release(struct access *access, struct job *job);

/* The cluster as condor_q -factory shows it. The caller owns the result. */
struct classad *materializer_describe(const struct cluster *cluster);
