#include "client/jobs.h"

#include "classad/eval.h"

struct job_id job_id_of(const struct classad *job)
{
    return (struct job_id){(int32_t)classad_get_int(job, ATTR("ClusterId"), 0),
                           (int32_t)classad_get_int(job, ATTR("ProcId"), 0)};
}

const char *job_arguments(const struct classad *job)
{
    const char *quoted = classad_get_string(job, ATTR("Arguments"), "");
    return *quoted ? quoted : classad_get_string(job, ATTR("Args"), "");
}

char *job_id_target(struct job_id id)
{
    return id.proc < 0 ? xasprintf("%d", id.cluster) : xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(id));
}

char *job_id_constraint(struct job_id id)
{
    return id.proc < 0 ? xasprintf("ClusterId == %d", id.cluster)
                       : xasprintf("ClusterId == %d && ProcId == %d", JOB_ID_ARGS(id));
}

bool client_find_job(struct channel *access, struct job_id id, const char *projection,
                     struct found_job *found, struct error *err)
{
    AUTO_FREE char *target = job_id_target(id);
    struct msg_query query = {.source = QUERY_QUEUE, .targets = target, .projection = projection};
    *found = (struct found_job){0};
    if (!client_query_first(access, query, &found->ad, err))
        return false;
    found->is_queued = found->ad;
    query.source = QUERY_HISTORY;
    return found->ad || client_query_first(access, query, &found->ad, err);
}
