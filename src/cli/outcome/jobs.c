#include "cli/outcome/jobs.h"

#include "base/map.h"
#include "classad/eval.h"

bool jobs_take_operand(const char *typed, struct job_id *id, struct error *err)
{
    if (id->cluster)
        return error_set(err, ERROR_INVALID, "unexpected '%.100s': name one cluster", typed);
    return (job_id_parse(typed, id) && id->cluster) ||
           error_set(err, ERROR_INVALID, "'%.100s' is not a cluster or job id, such as 12 or 12.3", typed);
}

bool jobs_remove(const struct config *config, const char *pool, const char *name, struct job_id id,
                 const char *reason, struct error *err)
{
    AUTO_FREE char *target = job_id_target(id);
    const struct msg_act removal = {.action = ACTION_REMOVE, .targets = target, .reason = reason};
    AUTO_CHANNEL struct channel *channel = client_open_access(config, pool, name, err);
    return (channel && client_act(channel, &removal, &(struct msg_acted){0}, err)) ||
           error_prefix(err, "job %s may still be in the queue", target);
}

struct round {
    struct intmap seen;
    classad_visitor *visit;
    void *context;
};

static bool visit_once(struct classad *job, void *context)
{
    struct round *round = context;
    return intmap_put(&round->seen, (uint64_t)classad_get_int(job, ATTR("ProcId"), 0), round) ||
           round->visit(job, round->context);
}

/* The queue comes first, so that a job which leaves it meanwhile is not missed. */
bool jobs_visit(struct channel *channel, struct job_id id, const char *projection, classad_visitor *visit,
                void *context, struct error *err)
{
    if (!id.cluster)
        return error_set(err, ERROR_INVALID, "name a cluster, such as 12");
    AUTO_FREE char *target = job_id_target(id);
    struct msg_query query = {.source = QUERY_QUEUE, .targets = target, .projection = projection};
    struct round round = {.visit = visit, .context = context};
    bool ok = client_query(channel, &query, visit_once, &round, NULL, err);
    query.source = QUERY_HISTORY;
    ok = ok && client_query(channel, &query, visit_once, &round, NULL, err) &&
         (MAP_COUNT(&round.seen) ||
          error_set(err, ERROR_NOT_FOUND, "there is no job %s in the queue or in history", target));
    intmap_release(&round.seen);
    return ok;
}

static bool note_factory(struct classad *cluster, void *context)
{
    *(bool *)context |= classad_get_int(cluster, ATTR("JobMaterializeNextProcId"), 0) <
                        classad_get_int(cluster, ATTR("JobFactoryTotalProcs"), 0);
    return true;
}

bool jobs_are_to_come(struct channel *channel, struct msg_query query, bool *are_to_come, struct error *err)
{
    query.source = QUERY_QUEUE;
    query.factories = true;
    query.projection = "JobMaterializeNextProcId JobFactoryTotalProcs";
    *are_to_come = false;
    return client_query(channel, &query, note_factory, are_to_come, NULL, err);
}
