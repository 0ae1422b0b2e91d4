/* lifecycle.h: a job's changes of status, each with its attributes and its event.
 *
 * After one or more changes to a job, call job_settle.
 */
#pragma once

#include "access/access.h"
#include "access/queue.h"

/* Counts a job that has been submitted or loaded, or one whose ad was edited. */
void job_account(struct access *access, struct job *job);

void job_set_status(struct access *access, struct job *job, enum job_status status);

struct hold {
    const char *reason;
    int64_t code, subcode;
};

void job_hold(struct access *access, struct job *job, struct hold hold);
void job_release(struct access *access, struct job *job, const char *reason);
/* With no event, for a hold that had none. */
void job_release_silently(struct access *access, struct job *job, const char *reason);
/* The job stays, as removed, until its machine has stopped it. */
void job_remove(struct access *access, struct job *job, const char *reason);
/* Sends a removed job to history without waiting for its machine, its log or LeaveJobInQueue. */
void job_force_out(struct access *access, struct job *job);
void job_log_removal(struct access *access, const struct job *job);

/* Applies policy, and then puts the job where it now belongs: among those that can start, or on its way out.
 */
void job_settle(struct access *access, struct job *job);
