/* terms.h: the attributes that tell expressions about a submitter's priority, usage and group. */
#pragma once

#include "manager/match/state.h"

bool terms_describe_submitters(attr_id attr);
/* The job with SubmitterUserPrio and the like, and the slot with RemoteUserPrio. The caller owns them. */
struct classad *terms_of_waiter(const struct job_class *class, enum ledger through);
struct classad *terms_of_holder(const struct claim *claim);
/* Brings those that matching reads up to date in the class's ad. */
void terms_refresh(struct job_class *class);
/* What the claimed slot is to advertise, or NULL. It lasts until the next run. */
struct classad *terms_of_grant(const struct job_class *class);
