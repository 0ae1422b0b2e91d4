/* report.h: turns a machine's report on an attempt into the job's attributes, events and next status. */
#pragma once

#include "access/placing/attempt.h"

/* A report with an outcome closes the attempt. The attempt must have its claim. */
void report_apply(struct access *access, struct attempt *attempt, const struct msg_job_report *report);
/* Completes an idle job with the result that noop_job_exit_code or noop_job_exit_signal gives. */
void report_without_running(struct access *access, struct job *job);
