#include "access/requests/records_query.h"

#include "classad/codec.h"
#include "service/workers.h"
#include "store/dag_records.h"

struct records_query {
    TAILQ_ENTRY(records_query) link;
    struct records_reader *reader;
    struct client *client;
    struct msg_dag_read wanted;
};

struct records_reader {
    struct task page;
    struct workers *worker;
    TAILQ_HEAD(, records_query) line;
    struct records_query *served; /* the first in line, unless its client has gone */

    /* The thread has these while it reads. */
    char *path;
    struct msg_dag_read wanted;
    struct buffer cluster_ad, records;
    bool is_read;
    struct error failure;
};

static void read_page(struct task *task)
{
    struct records_reader *reader = (struct records_reader *)task;
    reader->is_read = dag_records_read(reader->path, (int32_t)reader->wanted.dag, reader->wanted.offset,
                                       &reader->cluster_ad, &reader->records, &reader->failure);
}

static void read_next(struct records_reader *reader)
{
    if (workers_are_busy(reader->worker) || TAILQ_EMPTY(&reader->line))
        return;
    reader->served = TAILQ_FIRST(&reader->line);
    reader->wanted = reader->served->wanted;
    workers_start(reader->worker, &reader->page);
}

/* They hold what scripts have written to their standard error. */
static bool check_owner(const struct records_reader *reader, const struct client *client, struct error *err)
{
    if (!reader->records.size || client->is_administrator)
        return true;
    struct unpacker in = unpacker_of(buffer_bytes(&reader->cluster_ad));
    AUTO_AD struct classad *ad = classad_decode(&in, NULL, err);
    return ad && (text_equal(classad_get_string(ad, ATTR("Owner"), ""), client->user) ||
                  error_set(err, ERROR_DENIED, "only its owner and administrators may look into DAG %lld",
                            (long long)reader->wanted.dag));
}

static void on_page_read(struct task *task)
{
    struct records_reader *reader = (struct records_reader *)task;
    struct client *client = reader->served ? reader->served->client : NULL;
    if (client && reader->is_read && check_owner(reader, client, &reader->failure))
        client_finish(client, MSG(dag_records, buffer_bytes(&reader->records)));
    else if (client)
        client_finish(client, MSG_FAILURE_OF(&reader->failure));
    buffer_release(&reader->cluster_ad);
    buffer_release(&reader->records);
    read_next(reader);
}

static void release(void *request)
{
    struct records_query *query = request;
    if (query->reader->served == query)
        query->reader->served = NULL;
    TAILQ_REMOVE(&query->reader->line, query, link);
    free(query);
}

bool records_query_start(struct client *client, const struct msg_dag_read *request, struct error *err)
{
    static const struct request_kind querying = {.release = release};
    if (request->dag <= 0 || request->dag >= INT32_MAX || request->offset < 0 || request->offset > UINT32_MAX)
        return error_set(err, ERROR_INVALID, "there is no such DAG, or no such place in its records");
    struct records_query *query = NEW(struct records_query);
    *query = (struct records_query){.reader = client->access->records, .client = client, .wanted = *request};
    client_begin(client, &querying, query);
    TAILQ_INSERT_TAIL(&query->reader->line, query, link);
    read_next(query->reader);
    return true;
}

struct records_reader *records_reader_new(struct access *access, const char *database_path)
{
    struct records_reader *reader = NEW(struct records_reader);
    TAILQ_INIT(&reader->line);
    reader->path = xstrdup(database_path);
    reader->page = (struct task){.run = read_page, .done = on_page_read};
    reader->worker = workers_new(access->service->loop);
    return reader;
}

void records_reader_free(struct records_reader *reader)
{
    workers_free(reader->worker);
    buffer_release(&reader->cluster_ad);
    buffer_release(&reader->records);
    free(reader->path);
    free(reader);
}
