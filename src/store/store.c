#include "store/store.h"

#include <assert.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/pack.h"
#include "store/database.h"

enum change {
    CHANGE_PUT_CLUSTER,
    CHANGE_PUT_JOB,
    CHANGE_DELETE_JOBS,
    CHANGE_ADD_HISTORY,
    CHANGE_PUT_EVENTS,
    CHANGE_SET_SYNCED_OFFSET,
    CHANGE_DELETE_EVENTS,
    CHANGE_PUT_DAG_RECORDS,
    CHANGE_FIND_TRIM,
    CHANGE_TRIM_CLUSTERS,
    CHANGE_TRIM_HISTORY,
    CHANGE_TRIM_ROW,
    CHANGE_BEGIN,
    CHANGE_COMMIT,
    CHANGE_COUNT,
    CHANGE_INCLUDE, /* another batch, and so no statement */
};

/* In a batch, a change is its number and then its parameters: i an integer, t text, b bytes, r borrowed
 * bytes. */
static const struct {
    const char *parameters, *sql;
} changes[CHANGE_COUNT] = {
    [CHANGE_PUT_CLUSTER] = {"iib", "INSERT INTO clusters VALUES (?, ?, ?)"},
    [CHANGE_PUT_JOB] = {"ibb", "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)"},
    [CHANGE_DELETE_JOBS] = {"ii", "DELETE FROM jobs WHERE id BETWEEN ? AND ?"},
    [CHANGE_ADD_HISTORY] =
        {"itiibi", "INSERT INTO history VALUES (?6 + ifnull((SELECT max(position) FROM history), 0), ?1, ?2,"
                   " max(?3, ifnull((SELECT finished FROM history ORDER BY position DESC LIMIT 1), 0)),"
                   " nullif(?4, -9223372036854775808), ?5, ?6)"},
    [CHANGE_PUT_EVENTS] = {"ittir", "INSERT INTO outbox VALUES (?, ?, ?, ?, ?)"},
    [CHANGE_SET_SYNCED_OFFSET] = {"ii", "UPDATE outbox SET synced_offset = ?2 WHERE number = ?1"},
    [CHANGE_DELETE_EVENTS] = {"i", "DELETE FROM outbox WHERE number = ?"},
    [CHANGE_PUT_DAG_RECORDS] = {"ib", "INSERT INTO dag_records VALUES (?, ?)"},
    /* The last position to go and how many go, of at most the oldest ?3; then the two deletions up to it. */
    [CHANGE_FIND_TRIM] = {"iiii",
                          "SELECT max(position), count(*) FROM"
                          " (SELECT position, finished FROM history ORDER BY position LIMIT ?3)"
                          " WHERE position < ?4"
                          " AND (position <= (SELECT max(position) FROM history) - ?1 OR finished < ?2)"},
    [CHANGE_TRIM_CLUSTERS] =
        {"i", "DELETE FROM clusters WHERE id IN (SELECT job >> 32 FROM history WHERE position <= ?1)"
              " AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id BETWEEN clusters.id << 32"
              "  AND (clusters.id << 32) + 4294967295)"
              " AND NOT EXISTS (SELECT 1 FROM history INDEXED BY history_by_job WHERE job BETWEEN "
              "clusters.id << 32"
              "  AND (clusters.id << 32) + 4294967295 AND position > ?1)"},
    [CHANGE_TRIM_HISTORY] = {"i", "DELETE FROM history WHERE position <= ?"},
    [CHANGE_TRIM_ROW] =
        {"i",
         "WITH last(dropped) AS (SELECT max(position) - ? FROM history)"
         " UPDATE history SET kept = position - (SELECT dropped FROM last)"
         " WHERE position = (SELECT min(position) FROM history WHERE position > (SELECT dropped FROM last))"
         " AND position - kept < (SELECT dropped FROM last)"},
    [CHANGE_BEGIN] = {"", "BEGIN IMMEDIATE"},
    [CHANGE_COMMIT] = {"", "COMMIT"},
};

static void begin_change(struct buffer *batch, enum change change, uint64_t key)
{
    pack_uint(batch, change);
    pack_int(batch, (int64_t)key);
}

static void pack_borrowed(struct buffer *batch, struct bytes bytes)
{
    pack_bytes(batch, (struct bytes){(const char *)&bytes, sizeof bytes});
}

static struct bytes unpack_borrowed(struct unpacker *in)
{
    struct bytes bytes;
    memcpy(&bytes, unpack_bytes(in).data, sizeof bytes);
    return bytes;
}

void batch_include(struct buffer *batch, struct bytes other)
{
    pack_uint(batch, CHANGE_INCLUDE);
    pack_borrowed(batch, other);
}

void batch_put_cluster(struct buffer *batch, int32_t cluster, uint64_t nonce, struct bytes ad)
{
    begin_change(batch, CHANGE_PUT_CLUSTER, (uint64_t)cluster);
    pack_int(batch, (int64_t)nonce);
    pack_bytes(batch, ad);
}

void batch_put_job(struct buffer *batch, struct job_id job, struct bytes attempt, struct bytes ad)
{
    begin_change(batch, CHANGE_PUT_JOB, job_id_key(job));
    pack_bytes(batch, attempt);
    pack_bytes(batch, ad);
}

static void delete_jobs(struct buffer *batch, struct job_id first, size_t count)
{
    begin_change(batch, CHANGE_DELETE_JOBS, job_id_key(first));
    pack_int(batch, (int64_t)(job_id_key(first) + count - 1));
}

void batch_delete_job(struct buffer *batch, struct job_id job)
{
    delete_jobs(batch, job, 1);
}

void batch_retire_jobs(struct buffer *batch, const struct retired_jobs *jobs)
{
    delete_jobs(batch, jobs->first, jobs->count);
    begin_change(batch, CHANGE_ADD_HISTORY, job_id_key(jobs->first));
    pack_text(batch, jobs->owner);
    pack_int(batch, jobs->times.finished);
    pack_int(batch, jobs->times.completed);
    pack_bytes(batch, jobs->ads);
    pack_int(batch, (int64_t)jobs->count);
}

void batch_put_events(struct buffer *batch, const struct stored_events *events)
{
    begin_change(batch, CHANGE_PUT_EVENTS, events->number);
    pack_text(batch, events->owner);
    pack_text(batch, events->path);
    pack_int(batch, events->synced_offset);
    pack_borrowed(batch, events->text);
}

void batch_set_synced_offset(struct buffer *batch, uint64_t number, int64_t synced_offset)
{
    begin_change(batch, CHANGE_SET_SYNCED_OFFSET, number);
    pack_int(batch, synced_offset);
}

void batch_delete_events(struct buffer *batch, uint64_t number)
{
    begin_change(batch, CHANGE_DELETE_EVENTS, number);
}

void batch_put_dag_records(struct buffer *batch, int32_t dag, int64_t end, struct bytes records)
{
    begin_change(batch, CHANGE_PUT_DAG_RECORDS, (uint64_t)dag << 32 | (uint64_t)end);
    pack_bytes(batch, records);
}

/* Few enough not to hold up the commit that they are part of. */
enum {
    TRIMMED_AT_ONCE = 2000
};

void batch_trim_history(struct buffer *batch, int64_t kept, int64_t finished_before, int64_t spared)
{
    begin_change(batch, CHANGE_FIND_TRIM, (uint64_t)kept);
    pack_int(batch, finished_before);
    pack_int(batch, TRIMMED_AT_ONCE);
    pack_int(batch, spared);
    begin_change(batch, CHANGE_TRIM_ROW, (uint64_t)kept);
}

struct store {
    sqlite3 *db;
    bool has_more_to_trim;
    int log_pages, mark_fd;
    int64_t marked_cluster, last_cluster; /* the second counts the commit under way */
    sqlite3_stmt *statements[CHANGE_COUNT];
};

static int note_log_pages(void *context, sqlite3 *db, const char *name, int pages)
{
    (void)db, (void)name;
    ((struct store *)context)->log_pages = pages;
    return SQLITE_OK;
}

int store_log_pages(const struct store *store)
{
    return store->log_pages;
}

void store_checkpoint(struct store *store)
{
    (void)sqlite3_wal_checkpoint(store->db, NULL);
    store->log_pages = 0;
}

struct store *store_open(const char *path, struct error *err)
{
    sqlite3 *db = database_open_for_writing(path, err);
    if (!db)
        return NULL;
    struct store *store = NEW(struct store);
    store->db = db;
    sqlite3_wal_hook(db, note_log_pages, store); /* in place of automatic checkpoints */
    AUTO_FREE char *mark = database_mark_path(path);
    store->mark_fd = open(mark, O_WRONLY | O_CLOEXEC);
    store->marked_cluster = database_marked_cluster(path);
    for (size_t i = 0; i < CHANGE_COUNT; i++) {
        store->statements[i] = database_prepare(db, changes[i].sql, err);
        if (!store->statements[i]) {
            store_close(store);
            return NULL;
        }
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_close(store->db);
    fd_release(&store->mark_fd);
    free(store);
}

static int bind_parameter(sqlite3_stmt *statement, int index, char kind, struct unpacker *in)
{
    if (kind == 'i')
        return sqlite3_bind_int64(statement, index, unpack_int(in));
    if (kind == 't')
        return sqlite3_bind_text(statement, index, unpack_text(in), -1, SQLITE_STATIC);
    struct bytes value = kind == 'r' ? unpack_borrowed(in) : unpack_bytes(in);
    return sqlite3_bind_blob64(statement, index, value.data, value.size, SQLITE_STATIC);
}

static bool apply(struct store *store, uint64_t change, struct unpacker *in, struct error *err);

static bool trim(struct store *store, sqlite3_stmt *found, struct error *err)
{
    AUTO_BUFFER struct buffer cut = {0};
    pack_int(&cut, sqlite3_column_int64(found, 0));
    pack_int(&cut, sqlite3_column_int64(found, 0));
    int count = sqlite3_column_int(found, 1);
    store->has_more_to_trim = count == TRIMMED_AT_ONCE;
    sqlite3_reset(found);
    struct unpacker in = unpacker_of(buffer_bytes(&cut));
    return !count ||
           (apply(store, CHANGE_TRIM_CLUSTERS, &in, err) && apply(store, CHANGE_TRIM_HISTORY, &in, err));
}

bool store_has_more_to_trim(const struct store *store)
{
    return store->has_more_to_trim;
}

static bool apply(struct store *store, uint64_t change, struct unpacker *in, struct error *err)
{
    assert(change < CHANGE_COUNT);
    sqlite3_stmt *statement = store->statements[change];
    for (int i = 0; changes[change].parameters[i]; i++)
        if (bind_parameter(statement, i + 1, changes[change].parameters[i], in) != SQLITE_OK)
            return database_error(store->db, err);
    assert(!in->failed);
    int step = sqlite3_step(statement);
    if (step == SQLITE_ROW && change == CHANGE_FIND_TRIM)
        return trim(store, statement, err);
    bool done = step == SQLITE_DONE || database_error(store->db, err);
    sqlite3_reset(statement);
    if (done && change == CHANGE_PUT_CLUSTER)
        store->last_cluster = MAX(store->last_cluster, sqlite3_last_insert_rowid(store->db));
    return done;
}

static bool apply_batch(struct store *store, struct bytes batch, struct error *err)
{
    bool good = true;
    for (struct unpacker in = unpacker_of(batch); good && unpacker_has_more(&in);) {
        uint64_t change = unpack_uint(&in);
        good = change == CHANGE_INCLUDE ? apply_batch(store, unpack_borrowed(&in), err)
                                        : apply(store, change, &in, err);
    }
    return good;
}

static void mark(struct store *store, int64_t cluster)
{
    if (cluster > store->marked_cluster)
        database_mark_cluster(store->mark_fd, store->marked_cluster = cluster);
}

bool store_commit(struct store *store, struct bytes batch, struct error *err)
{
    struct unpacker none = {0};
    store->last_cluster = 0;
    if (apply(store, CHANGE_BEGIN, &none, err) && apply_batch(store, batch, err) &&
        apply(store, CHANGE_COMMIT, &none, err)) {
        mark(store, store->last_cluster);
        return true;
    }
    (void)database_roll_back(store->db, err);
    if (err->kind == ERROR_UNAVAILABLE)
        store_checkpoint(store); /* so that the next try can reuse the log's space */
    return false;
}

static bool load_summary(sqlite3 *db, struct store_summary *summary, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *query =
        database_prepare(db,
                         "SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'clusters'),"
                         " (SELECT value FROM secrets WHERE name = 'tickets')",
                         err);
    if (!query || sqlite3_step(query) != SQLITE_ROW)
        return database_error(db, err);
    struct bytes secret = column_bytes(query, 1);
    if (secret.size != sizeof summary->ticket_secret)
        return error_set(err, ERROR_INVALID, "the queue database has lost its secret");
    summary->last_cluster = sqlite3_column_int(query, 0);
    memcpy(summary->ticket_secret, secret.data, secret.size);
    return true;
}

static bool load_nonces(sqlite3 *db, const struct store_visitor *visitor, void *context, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(
        db, "SELECT nonce FROM (SELECT id, nonce FROM clusters ORDER BY id DESC LIMIT ?) ORDER BY id", err);
    if (!query)
        return false;
    sqlite3_bind_int64(query, 1, (int64_t)visitor->nonce_count);
    int step = 0;
    while ((step = sqlite3_step(query)) == SQLITE_ROW)
        visitor->nonce((uint64_t)sqlite3_column_int64(query, 0), context);
    return step == SQLITE_DONE || database_error(db, err);
}

static bool load_events(sqlite3 *db, const struct store_visitor *visitor, void *context, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(db, "SELECT * FROM outbox ORDER BY number", err);
    if (!query)
        return false;
    int step = 0;
    while ((step = sqlite3_step(query)) == SQLITE_ROW) {
        struct stored_events events = {(uint64_t)sqlite3_column_int64(query, 0), column_text(query, 1),
                                       column_text(query, 2), sqlite3_column_int64(query, 3),
                                       column_bytes(query, 4)};
        visitor->events(&events, context);
    }
    return step == SQLITE_DONE || database_error(db, err);
}

static bool load_jobs(sqlite3 *db, const struct store_visitor *visitor, void *context, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *jobs =
        database_prepare(db, "SELECT id, attempt, ad FROM jobs ORDER BY id", err);
    AUTO_STATEMENT sqlite3_stmt *clusters = jobs ? database_prepare(db, CLUSTER_AD_QUERY, err) : NULL;
    if (!clusters)
        return false;
    int step = 0;
    for (int32_t cluster = 0; (step = sqlite3_step(jobs)) == SQLITE_ROW;) {
        struct job_id id = job_id_of_key((uint64_t)sqlite3_column_int64(jobs, 0));
        struct bytes ad = {0};
        if (id.cluster != cluster && !(database_cluster_ad(clusters, id.cluster, &ad, err) &&
                                       visitor->cluster(id.cluster, ad, context, err)))
            return false;
        cluster = id.cluster;
        if (!visitor->job(id, column_bytes(jobs, 1), column_bytes(jobs, 2), context, err))
            return false;
    }
    return step == SQLITE_DONE || database_error(db, err);
}

bool store_dag_end(struct store *store, int32_t dag, int64_t *end, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(
        store->db,
        "SELECT max(id) & 4294967295 FROM dag_records WHERE id BETWEEN ?1 << 32 AND (?1 << 32) + 4294967295",
        err);
    if (!query || sqlite3_bind_int(query, 1, dag) != SQLITE_OK || sqlite3_step(query) != SQLITE_ROW)
        return database_error(store->db, err);
    *end = sqlite3_column_int64(query, 0);
    return true;
}

static bool check_against_mark(struct store *store, int32_t last_cluster, struct error *err)
{
    mark(store, last_cluster);
    return last_cluster >= store->marked_cluster ||
           error_set(err, ERROR_INVALID, "it ends at cluster %d, and cluster %lld was committed",
                     last_cluster, (long long)store->marked_cluster);
}

bool store_load(struct store *store, const struct store_visitor *visitor, void *context,
                struct store_summary *summary, struct error *err)
{
    if (load_summary(store->db, summary, err) && check_against_mark(store, summary->last_cluster, err) &&
        load_nonces(store->db, visitor, context, err) && load_events(store->db, visitor, context, err) &&
        load_jobs(store->db, visitor, context, err))
        return true;
    return err->kind == ERROR_INVALID &&
           database_damaged(sqlite3_db_filename(store->db, "main"), err->text, err);
}
