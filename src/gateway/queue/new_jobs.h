/* new_jobs.h: the jobs that a queue session builds, an attribute at a time.
 *
 * A job goes on to the access point when the next begins, and its cluster with the first, so memory does not
 * grow with their number. After a failure only new_jobs_has and new_jobs_free may be called.
 */
#pragma once

#include "gateway/call.h"

struct new_jobs;

struct new_jobs *new_jobs_open(struct call *call, struct error *err);
/* Before the commit, this abandons them all. */
void new_jobs_free(struct new_jobs *jobs);

/* "room" is set to the most jobs that it may have. */
bool new_jobs_start_cluster(struct new_jobs *jobs, int32_t *cluster, int32_t *room, struct error *err);
/* The rest concern the cluster that was started last. */
bool new_jobs_start_job(struct new_jobs *jobs, struct error *err);
/* Whether the cluster is among those started. */
bool new_jobs_has(const struct new_jobs *jobs, int64_t cluster);
/* "size" is that of the attribute as it was sent. */
bool new_jobs_set(struct new_jobs *jobs, struct job_id id, attr_id attr, struct expr *value, size_t size,
                  struct error *err);

/* For late materialization. The first takes the buffer's contents. */
void new_jobs_set_items(struct new_jobs *jobs, struct buffer *items);
void new_jobs_set_digest(struct new_jobs *jobs, const char *digest, int64_t most_at_once);

bool new_jobs_commit(struct new_jobs *jobs, struct strings *warnings, struct error *err);
