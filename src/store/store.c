#include "store/store.h"

#include <assert.h>

#include "base/pack.h"
#include "store/database.h"

enum change {
    CHANGE_PUT_CLUSTER,
    CHANGE_PUT_JOB,
    CHANGE_DELETE_JOB,
    CHANGE_ADD_HISTORY,
    CHANGE_PUT_EVENTS,
    CHANGE_SET_SYNCED_OFFSET,
    CHANGE_DELETE_EVENTS,
    CHANGE_BEGIN,
    CHANGE_COMMIT,
    CHANGE_COUNT,
};

/* In a batch, a change is its number and then its parameters: i an integer, t text, b bytes. */
static const struct {
    const char *parameters, *sql;
} changes[CHANGE_COUNT] = {
    [CHANGE_PUT_CLUSTER] = {"iib", "INSERT INTO clusters VALUES (?, ?, ?)"},
    [CHANGE_PUT_JOB] = {"ibb", "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)"},
    [CHANGE_DELETE_JOB] = {"i", "DELETE FROM jobs WHERE id = ?"},
    [CHANGE_ADD_HISTORY] =
        {"itiib", "INSERT INTO history VALUES (NULL, ?, ?,"
                  " max(?, ifnull((SELECT finished FROM history ORDER BY position DESC LIMIT 1), 0)),"
                  " nullif(?, -9223372036854775808), ?)"},
    [CHANGE_PUT_EVENTS] = {"ittib", "INSERT INTO outbox VALUES (?, ?, ?, ?, ?)"},
    [CHANGE_SET_SYNCED_OFFSET] = {"ii", "UPDATE outbox SET synced_offset = ?2 WHERE number = ?1"},
    [CHANGE_DELETE_EVENTS] = {"i", "DELETE FROM outbox WHERE number = ?"},
    [CHANGE_BEGIN] = {"", "BEGIN IMMEDIATE"},
    [CHANGE_COMMIT] = {"", "COMMIT"},
};

static void begin_change(struct buffer *batch, enum change change, uint64_t key)
{
    pack_uint(batch, change);
    pack_int(batch, (int64_t)key);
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

void batch_delete_job(struct buffer *batch, struct job_id job)
{
    begin_change(batch, CHANGE_DELETE_JOB, job_id_key(job));
}

void batch_retire_job(struct buffer *batch, struct job_id job, const char *owner, struct history_times times,
                      struct bytes ad)
{
    batch_delete_job(batch, job);
    begin_change(batch, CHANGE_ADD_HISTORY, job_id_key(job));
    pack_text(batch, owner);
    pack_int(batch, times.finished);
    pack_int(batch, times.completed);
    pack_bytes(batch, ad);
}

void batch_put_events(struct buffer *batch, const struct stored_events *events)
{
    begin_change(batch, CHANGE_PUT_EVENTS, events->number);
    pack_text(batch, events->owner);
    pack_text(batch, events->path);
    pack_int(batch, events->synced_offset);
    pack_bytes(batch, events->text);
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

struct store {
    sqlite3 *db;
    sqlite3_stmt *statements[CHANGE_COUNT];
};

struct store *store_open(const char *path, struct error *err)
{
    sqlite3 *db = database_open_for_writing(path, err);
    if (!db)
        return NULL;
    struct store *store = NEW(struct store);
    store->db = db;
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
    for (size_t i = 0; i < CHANGE_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    sqlite3_close(store->db);
    free(store);
}

static int bind_parameter(sqlite3_stmt *statement, int index, char kind, struct unpacker *in)
{
    if (kind == 'i')
        return sqlite3_bind_int64(statement, index, unpack_int(in));
    if (kind == 't')
        return sqlite3_bind_text(statement, index, unpack_text(in), -1, SQLITE_STATIC);
    struct bytes value = unpack_bytes(in);
    return sqlite3_bind_blob64(statement, index, value.data, value.size, SQLITE_STATIC);
}

static bool apply(struct store *store, uint64_t change, struct unpacker *in, struct error *err)
{
    assert(change < CHANGE_COUNT);
    sqlite3_stmt *statement = store->statements[change];
    for (int i = 0; changes[change].parameters[i]; i++)
        if (bind_parameter(statement, i + 1, changes[change].parameters[i], in) != SQLITE_OK)
            return database_error(store->db, err);
    assert(!in->failed);
    bool done = sqlite3_step(statement) == SQLITE_DONE || database_error(store->db, err);
    sqlite3_reset(statement);
    return done;
}

bool store_commit(struct store *store, struct bytes batch, struct error *err)
{
    struct unpacker in = unpacker_of(batch);
    bool good = apply(store, CHANGE_BEGIN, &in, err);
    while (good && unpacker_has_more(&in))
        good = apply(store, unpack_uint(&in), &in, err);
    if (good && apply(store, CHANGE_COMMIT, &in, err))
        return true;
    if (!sqlite3_get_autocommit(store->db))
        (void)database_run(store->db, "ROLLBACK", err);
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

bool store_load(struct store *store, const struct store_visitor *visitor, void *context,
                struct store_summary *summary, struct error *err)
{
    return load_summary(store->db, summary, err) && load_nonces(store->db, visitor, context, err) &&
           load_events(store->db, visitor, context, err) && load_jobs(store->db, visitor, context, err);
}
