/* job_ad.h: the conventions of HTCondor's job ads: which attributes are the system's, and how some are kept.
 */
#pragma once

#include "classad/eval.h"
#include "config/config.h"

/* A job must fit in one message together with its cluster, with room to grow. */
enum {
    JOB_AD_MAX_BYTES = 4 << 20
};

/* Only the access point sets these, at submission and afterwards. */
bool job_ad_is_ours(attr_id attr);
/* These, and those that only a submission may set. */
bool job_ad_is_protected(attr_id attr);
/* Fails if any of these is. */
bool job_ad_check_edit(const struct classad *changes, struct error *err);
/* Whether IMMUTABLE_JOB_ATTRS or PROTECTED_JOB_ATTRS forbids changing this attribute of this job. */
bool job_ad_is_locked(const struct config *config, const struct classad *job, attr_id attr,
                      bool is_administrator);
/* The same for any of these changes. */
bool job_ad_locks_any(const struct config *config, const struct classad *job, const struct classad *changes,
                      bool is_administrator);

/* Whether the job would still be within JOB_AD_MAX_BYTES. */
bool job_ad_has_room(const struct classad *ad, const struct classad *changes);

/* Sizes come twice: exact in NAME_RAW, and in NAME rounded up so that jobs of about one size match alike. */
int64_t job_ad_round_size(int64_t size);
void job_ad_set_size(struct classad *ad, attr_id rounded, attr_id raw, int64_t size);
/* Does that for the sizes that "ad" itself sets. */
void job_ad_round_sizes(struct classad *ad);

/* A cluster computes GlobalJobId, which saves a string for each waiting job. This makes it a plain one. */
void job_ad_set_global_id_rule(struct classad *cluster, const char *access_name);
void job_ad_name_globally(struct evaluator *evaluator, struct classad *ad);
bool job_ad_shows_global_id(const struct attr_set *projection);

/* Both return the new value. The amount is not negative. */
int64_t job_ad_add_int(struct classad *ad, attr_id attr, int64_t amount);
int64_t job_ad_increment(struct classad *ad, attr_id attr);
void job_ad_add_real(struct classad *ad, attr_id attr, double amount);
/* Does nothing if "from" is absent. */
void job_ad_rename(struct classad *ad, attr_id from, attr_id to);

/* A time or duration, which is its user's to set: never negative, and small enough to add to. */
int64_t job_ad_seconds(const struct classad *ad, attr_id attr);

/* Whether the job is held until its spooled input has arrived. */
bool job_ad_awaits_input(const struct classad *job);
