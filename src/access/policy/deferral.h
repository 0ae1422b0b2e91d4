/* deferral.h: jobs that are to start at a set time, or by a cron schedule. This only decides.
 *
 * Such a job is offered for matching from its preparation time, and is sent to its slot at DeferralTime.
 */
#pragma once

#include "access/policy/policy.h"

/* For an idle job. One that has a schedule gets its next DeferralTime, and *changed says if the ad changed.
 * The verdict holds the job, with a reason that is kept in "why", or says whether it rests, and until when.
 */
struct verdict deferral_review(struct classad *job, int64_t now, bool *changed, struct error *why);

/* 0 if the job may start at any time. */
int64_t deferral_time(const struct classad *job);
