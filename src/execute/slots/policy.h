/* policy.h: the owner's say over running jobs: SUSPEND, CONTINUE, PREEMPT and KILL. */
#pragma once

#include "execute/claims.h"

/* Every second, and whenever anything that the expressions may read has changed. May end the claim. */
void policy_review(struct claim *claim);
/* For every slot and claim. */
void policy_review_all(struct execute *execute);
