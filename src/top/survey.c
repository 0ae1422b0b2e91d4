/* Counts come from the manager's ads and the queue's totals, so only the jobs that are listed are fetched. */
#include "top/survey.h"

#include <math.h>

#include "base/clock.h"
#include "base/job.h"
#include "classad/eval.h"
#include "client/client.h"
#include "client/jobs.h"
#include "client/json_text.h"
#include "client/machine_use.h"
#include "client/pool_ads.h"

enum {
    MOST_JOBS_OF_A_STATE = 200
};

void surveyor_release(struct surveyor *surveyor)
{
    channel_close(TAKE(surveyor->manager));
    channel_close(TAKE(surveyor->access));
}

static void set_text(json_t *row, const char *key, const char *text)
{
    (void)json_object_set_new(row, key, json_of_text(text));
}

static void add(json_t *row, const char *key, double amount)
{
    double sum = survey_number(row, key) + amount;
    bool is_whole = fabs(sum) < 1e15 && sum == (double)(json_int_t)sum;
    (void)json_object_set_new(row, key, is_whole ? json_integer((json_int_t)sum) : json_real(sum));
}

static json_t *row_named(json_t *rows, const char *name)
{
    json_t *row = json_object_get(rows, name);
    if (!row) {
        row = json_object();
        set_text(row, "name", name);
        (void)json_object_set_new_nocheck(rows, name, row);
    }
    return row;
}

static void add_machine(json_t *machines, const struct machine_use *use)
{
    static const char *const states[MACHINE_STATE_COUNT] = {
        [MACHINE_IDLE] = "idle",        [MACHINE_OWNER] = "owner",       [MACHINE_BUSY] = "busy",
        [MACHINE_DRAINED] = "draining", [MACHINE_DRAINING] = "draining", [MACHINE_UNHEALTHY] = "unhealthy"};
    json_t *machine = row_named(machines, use->name);
    for (enum machine_resource resource = 0; resource <= MACHINE_GPUS; resource++) {
        AUTO_FREE char *used_key = xasprintf("%s_used", machine_resource_name(resource));
        add(machine, machine_resource_name(resource), use->total[resource]);
        add(machine, used_key, use->used[resource]);
    }
    (void)json_object_set_new(machine, "load",
                              json_real(classad_get_real(use->slot, ATTR("TotalLoadAvg"), 0)));
    set_text(machine, "reason", use->state == MACHINE_UNHEALTHY ? use->reason : "");
    set_text(machine, "state", states[use->state]);
}

static bool add_submitter(struct classad *ad, void *users)
{
    double running = classad_get_real(ad, ATTR("RunningJobs"), 0),
           idle = classad_get_real(ad, ATTR("IdleJobs"), 0), held = classad_get_real(ad, ATTR("HeldJobs"), 0);
    if (running + idle + held <= 0)
        return true;
    json_t *user = row_named(users, classad_get_string(ad, ATTR("Name"), ""));
    add(user, "running", running);
    add(user, "idle", idle);
    add(user, "held", held);
    add(user, "weight", 0);
    add(user, "priority", 0);
    return true;
}

static bool add_account(struct classad *ad, void *users)
{
    json_t *user = json_object_get(users, classad_get_string(ad, ATTR("Name"), ""));
    if (user) {
        add(user, "weight", classad_get_real(ad, ATTR("WeightedResourcesUsed"), 0));
        add(user, "priority", classad_get_real(ad, ATTR("Priority"), 0));
    }
    return true;
}

static int descending(const json_t *a, const json_t *b, const char *key)
{
    return (survey_number(a, key) < survey_number(b, key)) - (survey_number(a, key) > survey_number(b, key));
}

static int trouble_of(const json_t *row)
{
    const char *state = survey_text(row, "state");
    return text_equal(state, "unhealthy") ? 2 : text_equal(state, "draining");
}

/* Machines in trouble, and the busiest users, come first. */
static int by_interest(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    return trouble_of(b) - trouble_of(a) ?: descending(a, b, "running") ?: descending(a, b, "idle")
               ?: strverscmp(survey_text(a, "name"), survey_text(b, "name"));
}

static void append_in_order(json_t *list, json_t *rows)
{
    VEC(void *) sorted = {0};
    for (void *at = json_object_iter(rows); at; at = json_object_iter_next(rows, at))
        VEC_PUSH(&sorted, json_object_iter_value(at));
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, by_interest);
    VEC_FOREACH (row, &sorted)
        (void)json_array_append(list, *row);
    VEC_RELEASE(&sorted);
}

static bool ask_manager(struct surveyor *surveyor, json_t *survey, struct error *err)
{
    static const struct msg_query submitters = {.source = QUERY_POOL,
                                                .ad_type = "Submitter",
                                                .projection = "Name RunningJobs IdleJobs HeldJobs"},
                                  accounts = {.source = QUERY_POOL,
                                              .ad_type = "Accounting",
                                              .projection = "Name WeightedResourcesUsed Priority"};
    surveyor->manager = surveyor->manager ?: client_open_manager(surveyor->config, surveyor->pool, err);
    AUTO_MACHINE_USES struct machine_uses uses = {0};
    json_auto_t *machines = json_object();
    json_auto_t *users = json_object();
    if (!surveyor->manager || !machine_uses_fetch(surveyor->manager, &uses, err) ||
        !client_query(surveyor->manager, &submitters, add_submitter, users, NULL, err) ||
        !client_query(surveyor->manager, &accounts, add_account, users, NULL, err))
        return false;
    VEC_FOREACH (use, &uses.list)
        add_machine(machines, *use);
    append_in_order(json_object_get(survey, "machines"), machines);
    append_in_order(json_object_get(survey, "users"), users);
    return true;
}

static bool add_job(struct classad *ad, void *jobs)
{
    int64_t status = classad_get_int(ad, ATTR("JobStatus"), 0), now = clock_wall_seconds();
    AUTO_FREE char *id = job_id_target(job_id_of(ad));
    const char *arguments = job_arguments(ad);
    AUTO_FREE char *command = xasprintf("%s%s%.500s", basename(classad_get_string(ad, ATTR("Cmd"), "")),
                                        *arguments ? " " : "", arguments);
    json_t *job = json_object();
    set_text(job, "id", id);
    set_text(job, "user", classad_get_string(ad, ATTR("Owner"), ""));
    set_text(job, "state",
             status == JOB_IDLE        ? "idle"
             : status == JOB_HELD      ? "held"
             : status == JOB_SUSPENDED ? "suspended"
                                       : "running");
    add(job, "seconds",
        MAX((double)now - classad_get_real(ad, ATTR("EnteredCurrentStatus"), (double)now), 0));
    add(job, "cpus", classad_get_real(ad, ATTR("RequestCpus"), 1));
    add(job, "memory_mb", classad_get_real(ad, ATTR("RequestMemory"), 0));
    set_text(job, "machine", machine_in_name(classad_get_string(ad, ATTR("RemoteHost"), "")));
    set_text(job, "command", command);
    set_text(job, "reason", status == JOB_HELD ? classad_get_string(ad, ATTR("HoldReason"), "") : "");
    (void)json_array_append_new(jobs, job);
    return true;
}

/* Knowing how many there are lets the access point stop at the last, and spares it a search for none. */
static bool ask_access_point(struct surveyor *surveyor, json_t *survey, struct error *err)
{
    static const struct {
        const char *total, *constraint;
    } states[] = {
        {"Running", "(JobStatus == 2 || JobStatus == 6) && JobUniverse != 7"},
        {"Suspended", "JobStatus == 7 && JobUniverse != 7"},
        {"Held", "JobStatus == 5 && JobUniverse != 7"},
        {"Idle", "JobStatus == 1 && JobUniverse != 7"},
    };
    surveyor->access =
        surveyor->access ?: client_open_access(surveyor->config, surveyor->pool, surveyor->name, err);
    json_t *jobs = json_object_get(survey, "jobs");
    AUTO_AD struct classad *totals = NULL;
    struct msg_query query = {.source = QUERY_QUEUE, .only_totals = true};
    if (!surveyor->access || !client_query(surveyor->access, &query, add_job, jobs, &totals, err))
        return false;
    query.only_totals = false;
    query.projection =
        "ClusterId ProcId Owner JobStatus EnteredCurrentStatus RequestCpus RequestMemory RemoteHost "
        "Cmd Arguments Args HoldReason";
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        int64_t count = classad_get_int(totals, attr_of(states[i].total), 0);
        add(json_object_get(survey, "totals"), "jobs", (double)count);
        query.constraint = states[i].constraint;
        query.limit = (uint32_t)MIN(count, MOST_JOBS_OF_A_STATE);
        if (count > 0 && !client_query(surveyor->access, &query, add_job, jobs, NULL, err))
            return false;
    }
    return true;
}

static void add_up(json_t *survey, const char *list, const char *keys)
{
    json_t *totals = json_object_get(survey, "totals");
    const json_t *rows = json_object_get(survey, list);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, keys, " ");
    add(totals, list, (double)json_array_size(rows));
    VEC_FOREACH (key, &names) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(rows); i++)
            sum += survey_number(json_array_get(rows, i), *key);
        add(totals, *key, sum);
    }
}

json_t *survey_take(struct surveyor *surveyor)
{
    json_t *survey = json_pack("{sI s{si} s[] s[] s[] s[]}", "time", (json_int_t)clock_wall_seconds(),
                               "totals", "jobs", 0, "problems", "machines", "users", "jobs");
    json_t *problems = json_object_get(survey, "problems");
    struct error err;
    if (!ask_manager(surveyor, survey, &err)) {
        (void)json_array_append_new(problems, json_of_text(err.text));
        surveyor_release(surveyor);
    }
    if (!ask_access_point(surveyor, survey, &err)) {
        if (!text_equal(json_string_value(json_array_get(problems, 0)) ?: "", err.text))
            (void)json_array_append_new(problems, json_of_text(err.text));
        surveyor_release(surveyor);
    }
    add_up(survey, "machines", "cpus cpus_used memory_mb memory_mb_used gpus gpus_used");
    add_up(survey, "users", "running idle held");
    return survey;
}
