#include "cli/view/job_counts.h"

#include "classad/eval.h"

void job_counts_add(struct job_counts *counts, const struct classad *job)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (status > 0 && status < JOB_STATUS_END &&
        classad_get_int(job, ATTR("JobUniverse"), 0) != UNIVERSE_SCHEDULER)
        counts->by_status[status == JOB_TRANSFERRING_OUTPUT ? JOB_RUNNING : status]++;
}

void job_counts_put(const struct job_counts *counts, struct classad *summary)
{
    static const char *const names[JOB_STATUS_END] = {
        [JOB_IDLE] = "Idle",           [JOB_RUNNING] = "Running", [JOB_REMOVED] = "Removed",
        [JOB_COMPLETED] = "Completed", [JOB_HELD] = "Held",       [JOB_SUSPENDED] = "Suspended",
    };
    int64_t total = 0;
    for (size_t status = 0; status < JOB_STATUS_END; status++) {
        if (names[status])
            classad_set_int(summary, attr_of(names[status]), counts->by_status[status]);
        total += counts->by_status[status];
    }
    classad_set_int(summary, ATTR("Jobs"), total);
}
