/* job_account.h: the account that a job runs as here, and what it is kept from. None of this has any effect
 * unless root has started the master. No account is looked up: that is left to whoever starts the helpers. */
#pragma once

#include "execute/jobs/run.h"

struct account_rules *account_rules_new(const struct config *config) NEVER_NULL;
void account_rules_free(struct account_rules *rules);

/* Sets the run's account. */
bool job_account_choose(struct run *run, struct error *err);

/* Both append lists as a job_order has them. The second returns whether the other GPUs are to be hidden. */
void job_list_private_directories(const struct run *run, struct buffer *list);
bool job_list_gpus(const struct run *run, struct buffer *list);
