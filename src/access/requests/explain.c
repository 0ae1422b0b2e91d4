#include "access/requests/explain.h"

#include "access/placing/attempt.h"
#include "access/placing/demand.h"
#include "access/placing/local_jobs.h"
#include "access/placing/machines.h"
#include "base/clock.h"

enum {
    MOST_COMPARED = 20000
};

static void describe_attempt(const struct attempt *attempt, struct classad *facts)
{
    classad_set_string(facts, ATTR("Machine"), attempt->machine->name);
    classad_set_int(facts, ATTR("Stages"), (int64_t)attempt->stages);
    classad_set_bool(facts, ATTR("IsStopping"), attempt->stopping);
    if (attempt->wait)
        classad_set_int(facts, ATTR("LaunchAt"), attempt->launch_at);
    if (attempt->claim)
        classad_set_int(facts, ATTR("ClaimStarts"), attempt->claim->starts);
    else
        classad_set_int(facts, ATTR("LeaseLeft"),
                        (attempt->machine->last_heard + attempt->lease_ms - clock_steady_ms()) / 1000);
}

static void describe_wait(const struct access *access, const struct job *job, struct classad *facts)
{
    classad_set_int(facts, ATTR("Ahead"), (int64_t)job_class_count_ahead(job, MOST_COMPARED));
    classad_set_bool(facts, ATTR("MayBeMoreAhead"), job->class->idle.entries.count > MOST_COMPARED);
    if (job->class->is_local) {
        classad_set_string(facts, ATTR("LocalObstacle"), local_jobs_obstacle(access->local_jobs, job) ?: "");
        return;
    }
    classad_set_string(facts, ATTR("AccessName"), access->service->name);
    classad_set_int(facts, ATTR("ClassId"), (int64_t)job->class->id);
    if (!demand_room(access))
        classad_set_int(facts, ATTR("MaxJobsRunning"),
                        config_int(access->service->config, KNOB_MAX_JOBS_RUNNING));
    const char *trouble = demand_trouble(access->demand);
    if (trouble)
        classad_set_string(facts, ATTR("ManagerTrouble"), trouble);
}

static void describe_latent(const struct job *job, struct classad *facts)
{
    const attr_id limits[] = {ATTR("JobMaterializeLimit"), ATTR("JobMaterializeMaxIdle"),
                              ATTR("JobMaterializePaused")};
    classad_set_bool(facts, ATTR("IsLatent"), true);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        classad_set_int(facts, limits[i], classad_get_int(job->ad, limits[i], 0));
}

void explain_job(struct client *client, struct job_id id)
{
    const struct job *job = queue_find_even_latent(client->access->queue, job_id_key(id));
    AUTO_AD struct classad *facts = classad_new(NULL);
    if (job) {
        classad_set_int(facts, ATTR("JobStatus"), job->status);
        classad_set_bool(facts, ATTR("IsResting"), job->resting);
        classad_set_bool(facts, ATTR("AwaitsLog"), job->departure == DEPARTURE_AWAITING_LOG);
        if (job->latent)
            describe_latent(job, facts);
        if (job->attempt)
            describe_attempt(job->attempt, facts);
        if (job->class)
            describe_wait(client->access, job, facts);
    }
    client_finish(client, MSG(explanation, facts));
}
