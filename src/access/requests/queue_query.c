#include "access/requests/queue_query.h"

#include "access/job_ad.h"
#include "access/submission/materializer.h"
#include "access/sweep.h"
#include "protocol/rows.h"

/* Consecutive jobs that go out as one row. It never outlasts a slice, so it may point at them. */
struct fold {
    const struct job *first;
    int32_t last_proc;
    int64_t count;
};

struct queue_query {
    struct client *client;
    struct row_writer *rows;
    struct sweep *sweep;
    const struct owner *only_owner;
    bool only_totals, folds, shows_global_id, waiting;
    struct fold fold;
    struct totals totals;
};

static void query_free(void *request)
{
    struct queue_query *query = request;
    sweep_free(query->sweep);
    row_writer_free(query->rows);
    free(query);
}

static void resume(void *request)
{
    struct queue_query *query = request;
    if (query->waiting)
        sweep_resume(query->sweep);
    query->waiting = false;
}

static const struct request_kind querying = {.resume = resume, .release = query_free};

static void add_totals(struct classad *summary, const char *prefix, const struct totals *all)
{
    struct totals shown = {0};
    for (size_t status = 0; status < JOB_STATUS_END; status++)
        shown.of[status] = all->of[status] - all->of_scheduler[status];
    const struct {
        const char *name;
        int64_t count;
    } counts[] = {
        {"Jobs", totals_sum(&shown)},
        {"Idle", shown.of[JOB_IDLE]},
        {"Running", shown.of[JOB_RUNNING] + shown.of[JOB_TRANSFERRING_OUTPUT]},
        {"Removed", shown.of[JOB_REMOVED]},
        {"Completed", shown.of[JOB_COMPLETED]},
        {"Held", shown.of[JOB_HELD]},
        {"Suspended", shown.of[JOB_SUSPENDED]},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        classad_set_int(summary, attr_printf("%s%s", prefix, counts[i].name), counts[i].count);
}

static const struct owner *owner_of(const struct client *client)
{
    static const struct owner without_jobs = {0};
    const struct owner *owner = strmap_get(queue_owners(client->access->queue), client->user);
    return owner ? owner : &without_jobs;
}

static void finish(struct client *client, const struct owner *only_owner, const struct totals *selected)
{
    const struct service *service = client->access->service;
    AUTO_AD struct classad *summary = classad_new(NULL);
    classad_set_string(summary, ATTR("Name"), service->name);
    classad_set_string(summary, ATTR("MyAddress"), net_address(service->net));
    add_totals(summary, "", selected);
    if (only_owner) {
        classad_set_string(summary, ATTR("MyName"), client->user);
        add_totals(summary, "My", &only_owner->totals);
    }
    add_totals(summary, "Allusers", queue_totals(client->access->queue));
    client_finish(client, MSG(rows_end, .summary = summary));
}

static void end_fold(struct queue_query *query)
{
    const struct job *first = TAKE(query->fold.first);
    if (!first)
        return;
    AUTO_AD struct classad *row = classad_new(first->cluster->ad);
    classad_update(row, first->ad);
    classad_set_int(row, ATTR("FoldCount"), query->fold.count);
    classad_set_int(row, ATTR("FoldLastProcId"), query->fold.last_proc);
    row_writer_add(query->rows, row);
}

static bool differs_only_in_id_and_status(const struct job *job, const struct attr_set *projection)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(job->ad, &at));)
        if (attr_key(attr) != attr_key(ATTR("ProcId")) && attr_key(attr) != attr_key(ATTR("JobStatus")) &&
            attr_set_contains(projection, attr))
            return false;
    return true;
}

/* An expression may give each job a different value. */
static bool has_only_literals(const struct classad *ad, const struct attr_set *projection)
{
    for (size_t i = 0; i < projection->count; i++)
        if (classad_has(ad, projection->items[i]) && !classad_is_literal(ad, projection->items[i]))
            return false;
    return true;
}

static bool try_folding(struct queue_query *query, const struct job *job)
{
    const struct attr_set *projection = row_writer_projection(query->rows);
    struct fold *fold = &query->fold;
    bool plain = differs_only_in_id_and_status(job, projection);
    if (!plain || !fold->first || fold->first->cluster != job->cluster ||
        fold->first->status != job->status) {
        end_fold(query);
        if (!plain || !has_only_literals(job->cluster->ad, projection))
            return false;
        *fold = (struct fold){.first = job};
    }
    fold->last_proc = job->proc;
    fold->count++;
    return true;
}

static enum sweep_step visit(struct job *job, void *context)
{
    struct queue_query *query = context;
    if ((query->only_owner && job->cluster->owner != query->only_owner) ||
        !row_writer_selects(query->rows, job->ad))
        return SWEEP_GO_ON;
    query->totals.of[job->status] += !job->cluster->is_scheduler;
    if (query->only_totals)
        return SWEEP_GO_ON;
    if (query->shows_global_id)
        job_ad_name_globally(query->client->access->evaluator, job->ad);
    if (!query->folds || !try_folding(query, job))
        row_writer_add(query->rows, job->ad);
    if (row_writer_reached_limit(query->rows))
        return SWEEP_END;
    return row_writer_is_full(query->rows) ? SWEEP_YIELD : SWEEP_GO_ON;
}

static enum sweep_step visit_factory(struct job *job, void *context)
{
    struct queue_query *query = context;
    const struct cluster *cluster = job->cluster;
    sweep_skip_cluster(query->sweep, cluster);
    if (!cluster->materializer || (query->only_owner && cluster->owner != query->only_owner))
        return SWEEP_GO_ON;
    AUTO_AD struct classad *row = materializer_describe(cluster);
    if (row_writer_selects(query->rows, row))
        row_writer_add(query->rows, row);
    return row_writer_reached_limit(query->rows) ? SWEEP_END : SWEEP_YIELD;
}

static bool after_slice(bool finished, void *context)
{
    struct queue_query *query = context;
    end_fold(query);
    struct bytes ads = row_writer_take(query->rows);
    if (ads.size)
        conn_send(query->client->conn, MSG(rows, .ads = ads));
    if (finished) {
        finish(query->client, query->only_owner, &query->totals);
        return false;
    }
    query->waiting = client_is_behind(query->client);
    return !query->waiting;
}

bool queue_query_start(struct client *client, const struct msg_query *request, struct error *err)
{
    static const struct sweep_visitor visitor = {.visit = visit, .after_slice = after_slice};
    static const struct sweep_visitor of_factories = {
        .visit = visit_factory, .after_slice = after_slice, .includes_latent = true};
    const struct owner *only_owner =
        request->only_mine && !client->is_administrator ? owner_of(client) : NULL;
    if (request->only_totals && !*request->targets && !*request->constraint) {
        finish(client, only_owner, only_owner ? &only_owner->totals : queue_totals(client->access->queue));
        return true;
    }
    struct msg_query wanted = *request;
    bool folds = request->fold && *request->projection && !request->limit;
    AUTO_FREE char *projection =
        xasprintf("%s%s", request->projection, folds ? " FoldCount FoldLastProcId" : "");
    wanted.projection = projection;
    struct row_writer *rows = row_writer_new(&wanted, err);
    if (!rows)
        return false;

    struct queue_query *query = NEW(struct queue_query);
    *query = (struct queue_query){
        .client = client,
        .rows = rows,
        .only_owner = only_owner,
        .only_totals = request->only_totals,
        .folds = folds,
        .shows_global_id = job_ad_shows_global_id(row_writer_projection(rows)),
    };
    query->sweep = sweep_start(client->access, selection_parse(request->targets),
                               request->factories ? &of_factories : &visitor, query);
    client_begin(client, &querying, query);
    return true;
}
