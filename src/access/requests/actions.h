/* actions.h: what users do to jobs in the queue: hold, release, remove, vacate and edit. */
#pragma once

#include "access/clients.h"
#include "access/queue.h"

bool actions_start(struct client *client, const struct msg_act *act, struct error *err);
bool actions_start_edit(struct client *client, const struct msg_edit *edit, struct error *err);

/* If the job has OtherJobRemoveRequirements, returns true and begins to remove those of its owner's jobs that
 * meet them. Afterwards it sets has_removed_others, and settles the job. */
bool actions_remove_others(struct access *access, const struct job *job);
