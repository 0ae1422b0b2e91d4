/* job_end.h: whether a job has ended, and whether well. */
#pragma once

#include "classad/classad.h"

/* Marks jobs whose output and log were in a folder that is gone by the time they are in history. */
#define ERRAND_MARK "IsKunturRun"

/* What job_has_ended and job_has_failed read. */
#define OUTCOME_ATTRIBUTES "ProcId JobStatus ExitBySignal ExitCode ExitSignal JobSuccessExitCode"

/* Of a completed job, job_has_failed as a constraint. */
#define EXITED_BADLY "(ExitBySignal =?= true || (ExitCode ?: 0) != (JobSuccessExitCode ?: 0))"

bool job_has_ended(const struct classad *job);
/* It was removed, was killed by a signal, or exited with another code than its success_exit_code. */
bool job_has_failed(const struct classad *job);
