/* failed_starts.h: a job that a machine could not start goes to another, and is held only if none does
 * better.
 *
 * The job's ad lists those machines in FailedStartMachines, which puts it in a class that avoids them. If one
 * of them would have held it, FailedStartReason and its codes say what for. All that goes when the job
 * starts.
 */
#pragma once

#include "access/lifecycle.h"
#include "access/placing/classes.h"
#include "protocol/message.h"

struct failed_starts *failed_starts_new(struct access *access);
void failed_starts_free(struct failed_starts *starts);

/* Whether the attempt ended in a way that might not happen on another machine. */
bool failed_starts_may_blame_machine(const struct msg_job_report *report);
/* Makes the job idle or holds it. The code is 0 if the machine has owned up to the fault. */
void failed_starts_note(struct access *access, struct job *job, const char *machine, struct hold why);
void failed_starts_forget(struct classad *job);

/* "machines" is a value of FailedStartMachines. */
bool failed_starts_include(const char *machines, const char *machine);
/* When a job joins a class that avoids machines. */
void failed_starts_watch(struct failed_starts *starts, const struct job_class *class);
/* A manager that has just started knows too few machines to be asked about them. */
void failed_starts_await_pool(struct failed_starts *starts);
