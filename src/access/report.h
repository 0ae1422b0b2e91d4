/* report.h: turns a machine's report on an attempt into the job's attributes, events and next status. */
#pragma once

#include "access/attempt.h"

/* A report with an outcome closes the attempt. The attempt must have its claim. */
void report_apply(struct access *access, struct attempt *attempt, const struct msg_job_report *report);
