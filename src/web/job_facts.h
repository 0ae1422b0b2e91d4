/* job_facts.h: a job's ad, as the API gives it. */
#pragma once

#include "client/job_end.h"
#include "client/jobs.h"
#include "web/call.h"

/* All that job_describe reads. */
#define JOB_PROJECTION                                                                                    \
    "ClusterId ProcId Owner AccountingGroup JobStatus JobUniverse Cmd Args Arguments JobBatchName QDate " \
    "JobStartDate JobCurrentStartDate EnteredCurrentStatus RemoteWallClockTime NumJobStarts RemoteHost "  \
    "LastRemoteHost ExitCode ExitBySignal ExitSignal JobSuccessExitCode HoldReason RequestCpus "          \
    "RequestMemory RequestDisk RequestGPUs RemoteUserCpu RemoteSysCpu MemoryUsage DiskUsage DAGManJobId " \
    "DAGNodeName"

/* One of the API's words for it. */
const char *job_status_word(const struct classad *job);
bool job_is_on_machine(const struct classad *job);

/* Fills an object with a Job. */
void job_describe(const struct classad *job, json_t *object);

/* The whole ad of the call's subject, from the queue or else from history. The caller owns it. "is_queued"
 * may be NULL. */
struct classad *job_fetch(struct call *call, bool *is_queued, struct error *err);
