#include "client/job_end.h"

#include "base/job.h"
#include "classad/eval.h"

bool job_has_ended(const struct classad *job)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    return status == JOB_COMPLETED || status == JOB_REMOVED;
}

bool job_has_failed(const struct classad *job)
{
    return job_has_ended(job) &&
           (classad_get_int(job, ATTR("JobStatus"), 0) == JOB_REMOVED ||
            classad_get_bool(job, ATTR("ExitBySignal"), false) ||
            classad_get_int(job, ATTR("ExitCode"), 0) != classad_get_int(job, ATTR("JobSuccessExitCode"), 0));
}
