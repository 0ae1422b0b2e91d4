#include "access/placing/local_jobs.h"

#include "access/placing/attempt.h"
#include "base/clock.h"
#include "classad/references.h"
#include "service/alarm.h"

enum {
    STARTS_AT_ONCE = 64,
    RECHECK_MS = 1000 /* conditions may read the clock, and the master may have been restarting */
};

struct local_jobs {
    struct access *access;
    struct intmap waiting; /* classes that have jobs, by id */
    struct alarm *review;
    uint64_t last_claim;
};

struct census {
    int64_t local, scheduler, scheduler_of_owner;
};

static bool is_scheduler_job(const struct classad *job)
{
    return classad_get_int(job, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER;
}

static struct census count_running(const struct local_jobs *local, const struct owner *owner)
{
    struct census census = {0};
    const struct machine *machine = machines_local(local->access->machines);
    for (const struct attempt *attempt = machine ? LIST_FIRST(&machine->attempts) : NULL; attempt;
         attempt = LIST_NEXT(attempt, link)) {
        bool is_scheduler = is_scheduler_job(attempt->job->ad);
        census.local += !is_scheduler;
        census.scheduler += is_scheduler;
        census.scheduler_of_owner += is_scheduler && attempt->job->cluster->owner == owner;
    }
    return census;
}

static void publish_census(struct census census, struct classad *ad)
{
    classad_set_int(ad, ATTR("TotalLocalJobsRunning"), census.local);
    classad_set_int(ad, ATTR("TotalSchedulerJobsRunning"), census.scheduler);
}

void local_jobs_describe(const struct local_jobs *local, struct classad *ad)
{
    const struct config *config = local->access->service->config;
    static const char *const names[] = {"Arch", "OpSys", "OpSysAndVer", "OpSysName"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        classad_set_string(ad, attr_of(names[i]), config_lookup(config, names[i]) ?: "");
    struct error unset;
    (void)classad_set_parsed(ad, ATTR("Cpus"), config_lookup(config, "DETECTED_CPUS") ?: "", &unset);
    (void)classad_set_parsed(ad, ATTR("Memory"), config_lookup(config, "DETECTED_MEMORY") ?: "", &unset);
    classad_set_int(ad, ATTR("Disk"), INT32_MAX); /* the jobs write where they were submitted */
    publish_census(count_running(local, NULL), ad);
}

static const char *obstacle_on(const struct local_jobs *local, const struct job *job, struct classad *host)
{
    struct access *access = local->access;
    const struct config *config = access->service->config;
    struct census census = count_running(local, job->cluster->owner);
    bool is_scheduler = is_scheduler_job(job->ad);
    if (is_scheduler &&
        census.scheduler_of_owner >= config_int(config, KNOB_MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER))
        return "MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER";
    publish_census(census, host);
    const struct expr *start =
        config_expr(config, is_scheduler ? KNOB_START_SCHEDULER_UNIVERSE : KNOB_START_LOCAL_UNIVERSE);
    if (start && !value_to_bool(eval_expr(access->evaluator, start, host, job->ad), false))
        return is_scheduler ? "START_SCHEDULER_UNIVERSE" : "START_LOCAL_UNIVERSE";
    return value_to_bool(eval_attr(access->evaluator, ATTR("Requirements"), job->ad, host), false)
               ? NULL
               : "Requirements";
}

static struct classad *describe_host(const struct local_jobs *local)
{
    struct classad *host = classad_new(NULL);
    service_describe(local->access->service, "Scheduler", host);
    local_jobs_describe(local, host);
    classad_set_string(host, ATTR("MachineResources"), "");
    return host;
}

const char *local_jobs_obstacle(const struct local_jobs *local, const struct job *job)
{
    AUTO_AD struct classad *host = describe_host(local);
    return obstacle_on(local, job, host);
}

static struct job *choose(const struct local_jobs *local, struct classad *host)
{
    const struct job_class *best = NULL, *class = NULL;
    for (size_t at = 0; (class = intmap_next(&local->waiting, &at));)
        if ((!best || job_class_before(class, best)) && !obstacle_on(local, heap_first(&class->idle), host))
            best = class;
    return best ? heap_first(&best->idle) : NULL;
}

static void start_jobs(struct local_jobs *local, struct machine *machine)
{
    struct access *access = local->access;
    AUTO_AD struct classad *host = describe_host(local);
    for (int started = 0; started < STARTS_AT_ONCE; started++) {
        struct job *job = choose(local, host);
        if (!job)
            return;
        struct claim *claim = claim_new(machine, ++local->last_claim, host);
        if (!attempt_begin(access, job, claim))
            claim_release(claim);
    }
    alarm_within(local->review, 0);
}

static void review(void *context)
{
    struct local_jobs *local = context;
    struct machine *machine = machines_local(local->access->machines);
    bool is_there = machine && machine->conn, has_jobs = machine && !LIST_EMPTY(&machine->attempts);
    if (local->access->stop_by || (!MAP_COUNT(&local->waiting) && (is_there || !has_jobs)))
        return;
    alarm_within(local->review, RECHECK_MS);
    if (!is_there)
        service_ask_for_local(local->access->service);
    else if (machine->pause_ms)
        machine->pause_ms = 0; /* it has just refused a job, as it does while it stops */
    else
        start_jobs(local, machine);
}

void local_jobs_review(struct local_jobs *local)
{
    const struct machine *machine = machines_local(local->access->machines);
    alarm_within(local->review, machine && machine->pause_ms ? RECHECK_MS : 0);
}

void local_jobs_class_changed(struct local_jobs *local, const struct job_class *class)
{
    if (class->idle.entries.count)
        intmap_put(&local->waiting, class->id, (void *)class);
    else
        intmap_remove(&local->waiting, class->id);
    local_jobs_review(local);
}

void local_jobs_reconfigure(struct local_jobs *local)
{
    const enum knob_id conditions[] = {KNOB_START_LOCAL_UNIVERSE, KNOB_START_SCHEDULER_UNIVERSE};
    AUTO_AD struct classad *host = classad_new(NULL);
    AUTO_REFERENCES struct references read = {0};
    local_jobs_describe(local, host);
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const struct expr *start = config_expr(local->access->service->config, conditions[i]);
        if (start)
            references_of_expr(&read, start, host);
    }
    VEC_FOREACH (attr, &read.target)
        classes_add_significant(local->access->classes, attr_name(*attr));
    local_jobs_review(local);
}

struct local_jobs *local_jobs_new(struct access *access)
{
    struct local_jobs *local = NEW(struct local_jobs);
    local->access = access;
    local->review = alarm_new(access->service->loop, review, local);
    /* No earlier daemon can have made a thousand claims in a millisecond. */
    local->last_claim = (uint64_t)clock_steady_ms() * 1000;
    local_jobs_reconfigure(local);
    return local;
}

void local_jobs_free(struct local_jobs *local)
{
    intmap_release(&local->waiting);
    alarm_free(local->review);
    free(local);
}
