#include "web/sampler.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "web/census.h"
#include "web/job_facts.h"
#include "web/series.h"
#include "web/usage.h"

enum {
    MOST_PAST_JOBS = 200 * 1000,
    MOST_JOB_EVENTS = 200, /* at one look */
    USAGE_EVERY_MS = 2000,
    LONGEST_USAGE_REST_MS = 20 * 1000,
    USAGE_REST = 50,          /* times as long as finding the running jobs took, which walks the queue */
    LONGEST_GAP_SECONDS = 60, /* of a longer one nothing is known */
};

#define PAST_PROJECTION                                                                                    \
    "ClusterId ProcId Owner AccountingGroup JobStatus JobUniverse QDate JobStartDate JobCurrentStartDate " \
    "EnteredCurrentStatus ExitCode ExitBySignal JobSuccessExitCode"

struct sampler {
    struct config *config;
    struct job_id newest; /* in history; its cluster is 0 if none is known */
    json_t *pool;         /* as last announced */
    double looked_at;
    int64_t usage_due_ms;

    pthread_mutex_t mutex; /* guards the rest */
    struct series *series;
    struct usages *usages;
    struct endings endings;
};

static double wall_time(void)
{
    return (double)clock_wall_ms() / 1000;
}

void event_print(const char *type, json_t *subject, struct buffer *out)
{
    json_auto_t *event =
        json_pack("{ss sI sO*}", "type", type, "time", (json_int_t)clock_wall_seconds(), type, subject);
    buffer_add_text(out, "data: ");
    json_print(event, out);
    buffer_add_text(out, "\n\n");
}

static double time_of(const struct classad *job, attr_id attr, int64_t fallback)
{
    return (double)classad_get_int(job, attr, fallback);
}

static void count_ending(struct series *series, const struct classad *job, struct endings *endings)
{
    const char *status = job_status_word(job);
    bool is_well = text_equal(status, "completed");
    double ended = time_of(job, ATTR("EnteredCurrentStatus"), 0);
    series_count(series, is_well ? MEASURE_COMPLETED : MEASURE_FAILED, ended, 1);
    *(is_well                        ? &endings->completed
      : text_equal(status, "failed") ? &endings->failed
                                     : &endings->removed) += 1;
    if (!classad_has(job, ATTR("JobStartDate")))
        return;
    double wait = fmax(time_of(job, ATTR("JobStartDate"), 0) - time_of(job, ATTR("QDate"), 0), 0);
    series_count(series, MEASURE_WAITS, ended, 1);
    series_count(series, MEASURE_WAIT_SECONDS, ended, wait);
    endings->started++;
    endings->wait_seconds += wait;
}

/* As far as its ad tells: it waited until its latest start, ran, and has been in its present state since. */
static bool retrace(struct classad *job, void *context)
{
    struct sampler *sampler = context;
    if (classad_get_int(job, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER)
        return true;
    double jobs = classad_get_real(job, ATTR("FoldCount"), 1), now = sampler->looked_at;
    double left = job_is_on_machine(job) ? now : time_of(job, ATTR("EnteredCurrentStatus"), 0);
    double started = fmin(time_of(job, ATTR("JobCurrentStartDate"), INT64_MAX), left);
    series_add(sampler->series, MEASURE_IDLE,
               (struct stretch){time_of(job, ATTR("QDate"), 0), started, jobs});
    if (started < left) {
        const char *owner = classad_get_string(job, ATTR("Owner"), "");
        const struct stretch run = {started, left, jobs};
        series_add(sampler->series, MEASURE_RUNNING, run);
        series_add_running_of(sampler->series, classad_get_string(job, ATTR("AccountingGroup"), owner), run);
    }
    if (!job_has_ended(job))
        series_add(sampler->series, text_equal(job_status_word(job), "held") ? MEASURE_HELD : MEASURE_IDLE,
                   (struct stretch){left, now, jobs});
    return true;
}

static bool recall(struct classad *job, void *context)
{
    struct sampler *sampler = context;
    if (!sampler->newest.cluster)
        sampler->newest = job_id_of(job);
    count_ending(sampler->series, job, &(struct endings){0});
    return retrace(job, sampler);
}

/* Reads history back to what has been read before. */
static bool read_history(const struct sampler *sampler, struct channel *access, struct msg_query query,
                         classad_visitor *visit, void *context, struct error *err)
{
    AUTO_FREE char *since =
        sampler->newest.cluster
            ? job_id_constraint(sampler->newest)
            : xasprintf("EnteredCurrentStatus < %lld", (long long)sampler->looked_at - SERIES_SECONDS);
    query.source = QUERY_HISTORY;
    query.since = since;
    query.limit = MOST_PAST_JOBS;
    return client_query(access, &query, visit, context, NULL, err);
}

struct sampler *sampler_new(const struct config *config, struct error *err)
{
    struct sampler *sampler = NEW(struct sampler);
    pthread_mutex_init(&sampler->mutex, NULL);
    sampler->looked_at = wall_time();
    sampler->series = series_new(sampler->looked_at);
    sampler->usages = usages_new();
    sampler->config = config_copy(config, err);
    AUTO_CHANNEL struct channel *access =
        sampler->config ? client_open_access(config, NULL, NULL, err) : NULL;
    const struct msg_query past = {.projection = PAST_PROJECTION, .fold = true};
    if (access && read_history(sampler, access, past, recall, sampler, err) &&
        client_query(access, &past, retrace, sampler, NULL, err))
        return sampler;
    sampler_free(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    config_free(sampler->config);
    json_decref(sampler->pool);
    series_free(sampler->series);
    usages_free(sampler->usages);
    pthread_mutex_destroy(&sampler->mutex);
    free(sampler);
}

struct news {
    struct sampler *sampler;
    json_t *jobs; /* the newest first */
    size_t count;
};

static bool note_ending(struct classad *job, void *context)
{
    struct news *news = context;
    struct sampler *sampler = news->sampler;
    if (!news->count)
        sampler->newest = job_id_of(job);
    if (news->count++ < MOST_JOB_EVENTS)
        job_describe(job, append_object(news->jobs));
    pthread_mutex_lock(&sampler->mutex);
    count_ending(sampler->series, job, &sampler->endings);
    pthread_mutex_unlock(&sampler->mutex);
    return true;
}

static bool look_at_history(struct sampler *sampler, struct channel *access, struct buffer *events,
                            struct error *err)
{
    json_auto_t *jobs = json_array();
    struct news news = {.sampler = sampler, .jobs = jobs};
    bool is_read = read_history(sampler, access, (struct msg_query){.projection = JOB_PROJECTION},
                                note_ending, &news, err);
    if (news.count > MOST_JOB_EVENTS || (news.count && !is_read))
        event_print("overflow", NULL, events);
    for (size_t left = json_array_size(jobs); left; left--)
        event_print("job", json_array_get(jobs, left - 1), events);
    return is_read;
}

static bool note_usage(struct classad *job, void *context)
{
    struct sampler *sampler = context;
    pthread_mutex_lock(&sampler->mutex);
    usages_note(sampler->usages, job, (int64_t)sampler->looked_at);
    pthread_mutex_unlock(&sampler->mutex);
    return true;
}

static bool look_at_usage(struct sampler *sampler, struct channel *access, struct error *err)
{
    int64_t began = clock_steady_ms(), running = (int64_t)census_number(sampler->pool, "jobs", "running");
    if (!running || began < sampler->usage_due_ms)
        return true;
    /* Jobs mostly start in order, so the limit mostly ends the walk early. */
    const struct msg_query query = {.constraint = "(JobStatus == 2 || JobStatus == 6) && JobUniverse != 7",
                                    .projection = USAGE_PROJECTION,
                                    .limit = (uint64_t)MIN(running, USAGE_MOST_JOBS)};
    bool is_read = client_query(access, &query, note_usage, sampler, NULL, err);
    int64_t rest_ms = MIN(USAGE_REST * (clock_steady_ms() - began), LONGEST_USAGE_REST_MS);
    sampler->usage_due_ms = began + MAX(USAGE_EVERY_MS, rest_ms);
    return is_read;
}

static void note_levels(struct sampler *sampler, const json_t *pool)
{
    double now = wall_time(), from = fmax(sampler->looked_at, now - LONGEST_GAP_SECONDS);
    const json_t *users = json_object_get(pool, "users");
    struct series *series = sampler->series;
    pthread_mutex_lock(&sampler->mutex);
    series_advance(series, now);
    series_add(series, MEASURE_RUNNING, (struct stretch){from, now, census_number(pool, "jobs", "running")});
    series_add(series, MEASURE_IDLE, (struct stretch){from, now, census_number(pool, "jobs", "idle")});
    series_add(series, MEASURE_HELD, (struct stretch){from, now, census_number(pool, "jobs", "held")});
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *user = json_array_get(users, i);
        const struct stretch run = {from, now, census_number(user, NULL, "running")};
        if (run.jobs > 0)
            series_add_running_of(series, json_string_value(json_object_get(user, "name")), run);
    }
    pthread_mutex_unlock(&sampler->mutex);
    sampler->looked_at = now;
}

/* Priorities drift all the time, which is no news. */
static json_t *without_drift(const json_t *pool)
{
    json_t *copy = json_deep_copy(pool);
    const json_t *users = json_object_get(copy, "users");
    json_object_del(copy, "time");
    for (size_t i = 0; i < json_array_size(users); i++)
        json_object_del(json_array_get(users, i), "priority");
    return copy;
}

bool sampler_look(struct sampler *sampler, struct buffer *events, struct error *err)
{
    AUTO_CHANNEL struct channel *access = client_open_access(sampler->config, NULL, NULL, err);
    AUTO_CHANNEL struct channel *manager = access ? client_open_manager(sampler->config, NULL, err) : NULL;
    json_auto_t *pool = json_object();
    if (!manager || !census_of_pool(access, manager, pool, err))
        return false;
    note_levels(sampler, pool);
    json_auto_t *before = sampler->pool;
    sampler->pool = without_drift(pool);
    if (!json_equal(before, sampler->pool))
        event_print("pool", pool, events);
    return look_at_history(sampler, access, events, err) && look_at_usage(sampler, access, err);
}

struct endings sampler_endings(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->mutex);
    struct endings endings = sampler->endings;
    pthread_mutex_unlock(&sampler->mutex);
    return endings;
}

void sampler_describe_series(struct sampler *sampler, size_t range, json_t *object)
{
    pthread_mutex_lock(&sampler->mutex);
    series_describe(sampler->series, range, object);
    pthread_mutex_unlock(&sampler->mutex);
}

void sampler_describe_usage(struct sampler *sampler, const struct classad *job, json_t *object)
{
    pthread_mutex_lock(&sampler->mutex);
    usages_describe(sampler->usages, job, clock_wall_seconds(), object);
    pthread_mutex_unlock(&sampler->mutex);
}
