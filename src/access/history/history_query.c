#include "access/history/history_query.h"

#include <sys/queue.h>

#include "access/history/history_index.h"
#include "access/history/history_rows.h"
#include "access/job_ad.h"
#include "access/journal.h"
#include "access/sweep.h"
#include "base/clock.h"
#include "classad/codec.h"
#include "protocol/rows.h"
#include "service/workers.h"

enum {
    CLUSTERS_CACHED = 256
};

struct cached_cluster {
    int32_t id;
    struct classad *ad;
};

/* A page may fill part of the way through a row. */
struct open_row {
    uint64_t first_key;
    char *owner;
    struct row_ads ads;
    size_t kept, visited;
};

struct history_query {
    struct history_reader *reader;
    struct client *client; /* NULL once it has gone */
    TAILQ_ENTRY(history_query) link;
    bool in_line, waiting;

    /* The reader's thread has these while it reads a page. */
    struct selection selection;
    struct history_limits limits;
    struct history_scan scan;
    struct open_row row;
    struct row_writer *rows;
    struct expr *since;
    uint64_t scan_limit, scanned;
    int64_t page_began;
    bool ended, failed;
    struct error failure;
};

struct history_reader {
    struct task page;
    struct workers *worker;
    TAILQ_HEAD(, history_query) line;
    struct history_query *reading;

    /* The thread's own. */
    char *path;
    struct history *history;
    struct evaluator *evaluator;
    struct cached_cluster clusters[CLUSTERS_CACHED];
};

static struct classad *cluster_ad(struct history_reader *reader, int32_t id, struct error *err)
{
    struct cached_cluster *cached = &reader->clusters[(uint32_t)id % CLUSTERS_CACHED];
    if (cached->ad && cached->id == id)
        return cached->ad;
    struct bytes stored;
    if (!history_cluster_ad(reader->history, id, &stored, err))
        return NULL;
    struct unpacker in = unpacker_of(stored);
    classad_unref(cached->ad);
    *cached = (struct cached_cluster){id, classad_decode(&in, NULL, err)};
    return cached->ad;
}

static void consider(struct history_query *query, uint64_t key, const char *owner, struct classad *ad)
{
    struct evaluator *evaluator = query->reader->evaluator;
    bool was_rationed = attr_ration(true);
    bool has_ended = query->since && value_to_bool(eval_expr(evaluator, query->since, ad, NULL), false);
    (void)attr_ration(was_rationed);
    if (has_ended) {
        query->ended = true;
    } else if (selection_has(&query->selection, key, owner) && row_writer_selects(query->rows, ad)) {
        if (job_ad_shows_global_id(row_writer_projection(query->rows)))
            job_ad_name_globally(evaluator, ad);
        row_writer_add(query->rows, ad);
    }
    query->ended |= ++query->scanned == query->scan_limit || row_writer_reached_limit(query->rows);
}

/* Returns whether the page can take more. */
static bool visit_jobs(struct history_query *query)
{
    struct open_row *row = &query->row;
    while (row->visited < row->kept) {
        size_t i = row->visited++;
        size_t place = query->scan.forwards ? row->ads.count - row->kept + i : row->ads.count - 1 - i;
        consider(query, row->first_key + place, row->owner, row->ads.items[place]);
        if (query->ended || row_writer_is_full(query->rows) ||
            slice_is_over(query->page_began, query->scanned))
            return false;
    }
    return true;
}

static void open_row_release(struct open_row *row)
{
    row_ads_release(&row->ads);
    free(TAKE(row->owner));
    row->kept = row->visited = 0;
}

static bool visit_row(const struct history_row *row, void *context)
{
    struct history_query *query = context;
    open_row_release(&query->row);
    struct classad *cluster = cluster_ad(query->reader, row->first.cluster, &query->failure);
    query->failed = !cluster || !history_row_read(row, cluster, &query->row.ads, &query->failure);
    if (query->failed)
        return error_prefix(&query->failure, "job " JOB_ID_FORMAT " in history", JOB_ID_ARGS(row->first));
    query->row.first_key = job_id_key(row->first);
    query->row.owner = xstrdup(row->owner);
    query->row.kept = row->kept;
    return visit_jobs(query);
}

static void read_page(struct task *task)
{
    struct history_reader *reader = (struct history_reader *)task;
    struct history_query *query = reader->reading;
    query->page_began = clock_steady_ms();
    if (!visit_jobs(query))
        return;
    if (!reader->history)
        reader->history = history_open(reader->path, &query->failure);
    if (!reader->history ||
        !history_continue(reader->history, &query->scan, visit_row, query, &query->failure))
        query->failed = true;
}

static void read_next(struct history_reader *reader)
{
    if (reader->reading || TAILQ_EMPTY(&reader->line))
        return;
    reader->reading = TAILQ_FIRST(&reader->line);
    TAILQ_REMOVE(&reader->line, reader->reading, link);
    reader->reading->in_line = false;
    workers_start(reader->worker, &reader->page);
}

static void join_line(struct history_query *query)
{
    query->in_line = true;
    query->waiting = false;
    TAILQ_INSERT_TAIL(&query->reader->line, query, link);
    read_next(query->reader);
}

static void query_free(struct history_query *query)
{
    if (!query)
        return;
    if (query->in_line)
        TAILQ_REMOVE(&query->reader->line, query, link);
    selection_release(&query->selection);
    history_limits_release(&query->limits);
    history_scan_release(&query->scan);
    open_row_release(&query->row);
    row_writer_free(query->rows);
    expr_unref(query->since);
    free(query);
}

static void send_page(struct history_query *query)
{
    struct client *client = query->client;
    struct bytes ads = row_writer_take(query->rows);
    if (ads.size)
        conn_send(client->conn, MSG(rows, .ads = ads));
    if (query->failed)
        client_finish(client, MSG_FAILURE_OF(&query->failure));
    else if (query->ended || query->scan.finished)
        client_finish(client, MSG(rows_end));
    else if (client_is_behind(client))
        query->waiting = true;
    else
        join_line(query);
}

static void on_page_read(struct task *task)
{
    struct history_reader *reader = (struct history_reader *)task;
    struct history_query *query = TAKE(reader->reading);
    if (query->client)
        send_page(query);
    else
        query_free(query);
    read_next(reader);
}

static void resume(void *request)
{
    struct history_query *query = request;
    if (query->waiting)
        join_line(query);
}

static void release(void *request)
{
    struct history_query *query = request;
    query->client = NULL;
    if (query->reader->reading != query)
        query_free(query);
}

static const struct request_kind querying = {.resume = resume, .release = release};

struct history_reader *history_reader_new(struct access *access, const char *database_path)
{
    struct history_reader *reader = NEW(struct history_reader);
    TAILQ_INIT(&reader->line);
    reader->path = xstrdup(database_path);
    reader->evaluator = evaluator_new();
    reader->page = (struct task){.run = read_page, .done = on_page_read};
    reader->worker = workers_new(access->service->loop);
    return reader;
}

void history_reader_free(struct history_reader *reader)
{
    workers_free(reader->worker);
    query_free(reader->reading);
    for (size_t i = 0; i < CLUSTERS_CACHED; i++)
        classad_unref(reader->clusters[i].ad);
    history_close(reader->history);
    evaluator_free(reader->evaluator);
    free(reader->path);
    free(reader);
}

static void begin_reading(struct access *access, uint64_t client_id, uint64_t unused)
{
    (void)unused;
    struct history_query *query = clients_find_request(access, client_id, &querying);
    if (query)
        join_line(query);
}

/* An index skips jobs, so it will not do when any job may end the scan. */
static void choose_index(struct history_query *query, const char *constraint)
{
    const struct selection *selection = &query->selection;
    struct history_scan *scan = &query->scan;
    int64_t stop_time = 0;
    if (query->scan_limit ||
        (query->since && (scan->forwards || !history_stop_time(query->since, &stop_time))))
        return;
    query->limits = history_limits_of(constraint);
    scan->window = query->limits.window;
    scan->window.stops = query->since;
    scan->window.stop_time = stop_time;
    expr_unref(TAKE(query->since));

    scan->owner = selection->owners.count == 1 && !selection->ranges.count ? selection->owners.items[0]
                                                                           : query->limits.owner;
    if (selection->ranges.count && !selection->owners.count) {
        scan->ranges = selection->ranges.items;
        scan->range_count = selection->ranges.count;
    } else if (query->limits.has_range) {
        scan->ranges = &query->limits.range;
        scan->range_count = 1;
    }
}

bool history_query_start(struct client *client, const struct msg_query *request, struct error *err)
{
    struct access *access = client->access;
    struct history_query *query = NEW(struct history_query);
    query->reader = access->history;
    query->client = client;
    query->selection = selection_parse(request->targets);
    query->scan.forwards = request->forwards;
    query->scan_limit = request->scan_limit;
    client_begin(client, &querying, query);
    if (*request->since && !(query->since = expr_parse(request->since, CLASSAD_OLD, err)))
        return error_prefix(err, "bad -since expression");
    if (!(query->rows = row_writer_new(request, err)))
        return false;
    choose_index(query, request->constraint);

    /* A job whose end the user has just read in its log is still on its way here. */
    struct error full;
    if (journal_check_space(access->journal, &full))
        journal_after_commit(access->journal, begin_reading, client->id, 0);
    else
        join_line(query);
    return true;
}
