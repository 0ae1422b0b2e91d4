/* admission.h: the site's say over one submission: its transforms, its requirements and the queue's limits.
 *
 * A cluster is transformed once. A job is transformed by itself only if it differs from its cluster in
 * something that the transforms looked at.
 */
#pragma once

#include "access/access.h"
#include "access/queue.h"

struct admission *admission_new(struct access *access, struct owner *owner);
void admission_free(struct admission *admission);

/* Whether a cluster's ad must come with TotalSubmitProcs, because a rule reads it. */
bool admission_wants_count(const struct admission *admission);

/* Changes the ad. */
void admission_take_cluster(struct admission *admission, struct classad *ad);
/* That cluster as it came, which is the parent of its jobs as they come. */
struct classad *admission_cluster_as_sent(const struct admission *admission);
/* Afterwards the job's parent is the changed cluster. It may replace the ad. */
bool admission_take_job(struct admission *admission, struct classad **ad, struct error *err);
/* For each job that is to join the queue at once. */
bool admission_count_job(struct admission *admission, struct error *err);

/* From here until each has joined the queue, the jobs count against the limits of other submissions. */
bool admission_commit(struct admission *admission, struct error *err);
void admission_note_joined(struct admission *admission);

/* One a line. */
const char *admission_warnings(const struct admission *admission);
