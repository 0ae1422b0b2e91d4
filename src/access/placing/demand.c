#include "access/placing/demand.h"

#include "access/placing/failed_starts.h"
#include "access/placing/local_jobs.h"
#include "access/placing/machines.h"
#include "service/alarm.h"
#include "service/uplink.h"

enum {
    /* A long line that only shrinks is old news: telling of each start would wake the manager for nothing. */
    SHRINKING_DELAY_MS = 200,
    LONG_LINE = 32,
    ADS_DELAY_MS = 200
};

struct question {
    access_callback *callback;
    uint64_t id;
    STAILQ_ENTRY(question) link;
};

struct demand {
    struct access *access;
    struct uplink *uplink;
    bool knows_significant; /* on this connection */
    VEC(uint64_t) changed_classes, seen_grants;
    STAILQ_HEAD(, question) questions; /* unanswered, oldest first */
    struct alarm *publishing, *advertising;
    bool ads_are_stale;
    uint64_t room; /* under MAX_JOBS_RUNNING, as the manager was last told */
};

uint64_t demand_room(const struct access *access)
{
    int64_t limit = config_int(access->service->config, KNOB_MAX_JOBS_RUNNING);
    return limit >= INT32_MAX ? UINT64_MAX
                              : (uint64_t)MAX(limit - totals_running(queue_totals(access->queue)), 0);
}

const char *demand_trouble(const struct demand *demand)
{
    return uplink_is_joined(demand->uplink) ? NULL : uplink_trouble(demand->uplink);
}

/* No class asks for more slots than could be used. */
static void follow_room(struct demand *demand)
{
    uint64_t room = demand_room(demand->access);
    if (room == demand->room)
        return;
    demand->room = room;
    struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(classes_all(demand->access->classes), &at));) {
        if (!class->is_local && !class->changed &&
            class->published_idle != MIN(class->idle.entries.count, room)) {
            VEC_PUSH(&demand->changed_classes, class->id);
            class->changed = true;
        }
    }
}

static void publish_class(struct demand *demand, struct job_class *class)
{
    const struct job *first = heap_first(&class->idle);
    class->changed = false;
    if (!first && !class->published_idle)
        return;
    if (!class->defined)
        uplink_send(demand->uplink, MSG(class_define, .class_id = class->id,
                                        .submitter = class->submitter->name, .ad = class->ad));
    class->defined = true;
    class->published_idle = MIN(class->idle.entries.count, demand->room);
    class->published_priority = first ? first->priority : 0;
    uplink_send(demand->uplink, MSG(class_demand, .class_id = class->id, .idle = class->published_idle,
                                    .priority = class->published_priority,
                                    .first = first ? job_id_of(first) : (struct job_id){0}));
}

static void publish(void *context)
{
    struct demand *demand = context;
    struct classes *classes = demand->access->classes;
    if (!demand->knows_significant || classes_are_regrouping(classes))
        return;
    follow_room(demand);
    VEC_FOREACH (id, &demand->changed_classes) {
        struct job_class *class = classes_find(classes, *id);
        if (class)
            publish_class(demand, class);
    }
    VEC_FOREACH (grant, &demand->seen_grants)
        uplink_send(demand->uplink, MSG(grant_seen, .grant = *grant));
    demand->changed_classes.count = demand->seen_grants.count = 0;
}

static void advertise_submitter(struct demand *demand, struct submitter *submitter)
{
    const struct totals *totals = &submitter->totals;
    if (memcmp(totals, &submitter->advertised, sizeof *totals) == 0)
        return;
    submitter->advertised = *totals;
    if (!totals_sum(totals)) {
        uplink_send(demand->uplink, MSG(withdraw, .ad_type = "Submitter", .name = submitter->name));
        return;
    }
    const struct service *service = demand->access->service;
    AUTO_AD struct classad *ad = classad_new(NULL);
    service_describe(service, "Submitter", ad);
    classad_set_string(ad, ATTR("Name"), submitter->name);
    classad_set_string(ad, ATTR("ScheddName"), service->name);
    classad_set_int(ad, ATTR("IdleJobs"), totals->of[JOB_IDLE]);
    classad_set_int(ad, ATTR("RunningJobs"), totals_running(totals));
    classad_set_int(ad, ATTR("HeldJobs"), totals->of[JOB_HELD]);
    uplink_send(demand->uplink,
                MSG(advertise, .ad_type = "Submitter", .name = submitter->name, .replace = true, .ad = ad));
}

struct classad *demand_describe_access_point(const struct access *access)
{
    const struct totals *totals = queue_totals(access->queue);
    int64_t users = 0;
    const struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(queue_submitters(access->queue), &at, NULL));)
        users += totals_sum(&submitter->totals) > 0;
    struct classad *ad = classad_new(NULL);
    service_describe(access->service, "Scheduler", ad);
    classad_set_string(ad, ATTR("ScheddIpAddr"), net_address(access->service->net));
    local_jobs_describe(access->local_jobs, ad);
    classad_set_int(ad, ATTR("NumUsers"), users);
    classad_set_int(ad, ATTR("TotalJobAds"), totals_sum(totals));
    classad_set_int(ad, ATTR("TotalIdleJobs"), totals->of[JOB_IDLE]);
    classad_set_int(ad, ATTR("TotalRunningJobs"), totals_running(totals));
    classad_set_int(ad, ATTR("ShadowsRunning"),
                    totals_running(totals) - classad_get_int(ad, ATTR("TotalSchedulerJobsRunning"), 0) -
                        classad_get_int(ad, ATTR("TotalLocalJobsRunning"), 0));
    classad_set_int(ad, ATTR("TotalHeldJobs"), totals->of[JOB_HELD]);
    classad_set_int(ad, ATTR("TotalRemovedJobs"), totals->of[JOB_REMOVED]);
    classad_set_int(ad, ATTR("MaxJobsRunning"), config_int(access->service->config, KNOB_MAX_JOBS_RUNNING));
    return ad;
}

static void advertise(void *context)
{
    struct demand *demand = context;
    const struct access *access = demand->access;
    demand->ads_are_stale = false;
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(queue_submitters(access->queue), &at, NULL));)
        advertise_submitter(demand, submitter);
    AUTO_AD struct classad *ad = demand_describe_access_point(access);
    uplink_send(demand->uplink, MSG(advertise, .ad_type = "Scheduler", .name = access->service->name,
                                    .replace = true, .ad = ad));
}

static struct question *take_question(struct demand *demand)
{
    struct question *question = STAILQ_FIRST(&demand->questions);
    if (question)
        STAILQ_REMOVE_HEAD(&demand->questions, link);
    return question;
}

static void drop_questions(struct demand *demand)
{
    while (!STAILQ_EMPTY(&demand->questions))
        free(take_question(demand));
}

static void on_join(void *context)
{
    struct demand *demand = context;
    struct access *access = demand->access;
    drop_questions(demand);
    failed_starts_await_pool(access->failed_starts);
    demand->knows_significant = false;
    demand->seen_grants.count = 0;
    struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(classes_all(access->classes), &at));) {
        class->defined = false;
        class->published_idle = 0;
        if (!class->is_local)
            demand_class_changed(demand, class);
    }
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(queue_submitters(access->queue), &at, NULL));)
        submitter->advertised = (struct totals){0};
    advertise(demand);
    machines_summon_absent(access->machines);
}

static bool on_message(const struct message *message, void *context, struct error *err)
{
    struct demand *demand = context;
    AUTO_FREE struct question *question =
        message->type == MSG_ALTERNATIVE_ANSWER ? take_question(demand) : NULL;
    if (question) {
        question->callback(demand->access, question->id, message->alternative_answer.exists);
        return true;
    }
    if (message->type != MSG_SIGNIFICANT)
        return message_unexpected(message, err);
    classes_add_significant(demand->access->classes, message->significant.names);
    demand->knows_significant = true;
    demand_publish_soon(demand);
    return true;
}

struct demand *demand_new(struct access *access)
{
    static const struct uplink_handler handler = {.on_join = on_join, .on_message = on_message};
    struct demand *demand = NEW(struct demand);
    demand->access = access;
    STAILQ_INIT(&demand->questions);
    demand->publishing = alarm_new(access->service->loop, publish, demand);
    demand->advertising = alarm_new(access->service->loop, advertise, demand);
    demand->uplink = uplink_new(access->service, &handler, demand);
    return demand;
}

void demand_free(struct demand *demand)
{
    uplink_free(demand->uplink);
    drop_questions(demand);
    alarm_free(demand->publishing);
    alarm_free(demand->advertising);
    VEC_RELEASE(&demand->changed_classes);
    VEC_RELEASE(&demand->seen_grants);
    free(demand);
}

void demand_class_changed(struct demand *demand, struct job_class *class)
{
    if (!class->changed)
        VEC_PUSH(&demand->changed_classes, class->id);
    class->changed = true;
    size_t idle = class->idle.entries.count;
    const struct job *first = heap_first(&class->idle);
    if (idle >= LONG_LINE && idle <= class->published_idle && first->priority == class->published_priority)
        alarm_within(demand->publishing, SHRINKING_DELAY_MS);
    else
        demand_publish_soon(demand);
}

void demand_class_forgotten(struct demand *demand, const struct job_class *class)
{
    if (class->defined)
        uplink_send(demand->uplink, MSG(class_forget, .class_id = class->id));
}

void demand_publish_soon(struct demand *demand)
{
    alarm_soon(demand->publishing);
}

void demand_totals_changed(struct demand *demand)
{
    if (demand_room(demand->access) != demand->room)
        demand_publish_soon(demand);
    if (!demand->ads_are_stale)
        alarm_within(demand->advertising, ADS_DELAY_MS);
    demand->ads_are_stale = true;
}

void demand_grant_seen(struct demand *demand, uint64_t grant)
{
    VEC_PUSH(&demand->seen_grants, grant);
    demand_publish_soon(demand);
}

void demand_summon(struct demand *demand, const char *machine)
{
    uplink_send(demand->uplink, MSG(summon, .machine = machine));
}

void demand_send(struct demand *demand, const struct message *message)
{
    uplink_send(demand->uplink, message);
}

void demand_ask_alternative(struct demand *demand, struct classad *job, const char *except,
                            access_callback *callback, uint64_t id)
{
    if (!uplink_is_joined(demand->uplink))
        return;
    struct question *question = NEW(struct question);
    *question = (struct question){.callback = callback, .id = id};
    STAILQ_INSERT_TAIL(&demand->questions, question, link);
    uplink_send(demand->uplink, MSG(alternative_ask, .job = job, .except = except));
}
