#include "why/answer.h"

bool why_job(struct channel *access, struct channel *manager, struct job_id id, struct why *why,
             struct error *err)
{
    (void)access, (void)manager, (void)id;
    (void)why;
    return error_set(err, ERROR_UNSUPPORTED, "this version cannot explain a job");
}
