#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"

enum {
    SCHEMA_VERSION = 2,
    BUSY_TIMEOUT_MS = 10000,
    MARK_BYTES = 32
};

/* Ads are in the form of classad/codec.h, and job ids are the keys of base/job.h. */
static const char queue_schema[] =
    "BEGIN;"
    "CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL);"
    "INSERT INTO secrets VALUES ('tickets', randomblob(32));"
    /* Never changed, and kept while a job in the queue or in history belongs to it. */
    "CREATE TABLE clusters (id INTEGER PRIMARY KEY AUTOINCREMENT, nonce INTEGER NOT NULL, ad BLOB NOT NULL);"
    /* "ad" is how the job differs from its cluster. "attempt" is empty unless it is placed on a machine. */
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, attempt BLOB NOT NULL, ad BLOB NOT NULL);"
    /* "finished" never falls as "position" rises, so that it needs no index. */
    "CREATE TABLE history (position INTEGER PRIMARY KEY, job INTEGER NOT NULL,"
    "  owner TEXT NOT NULL COLLATE NOCASE, finished INTEGER NOT NULL, completed INTEGER, ad BLOB NOT NULL);"
    "CREATE INDEX history_by_job ON history (job);"
    "CREATE INDEX history_by_owner ON history (owner);"
    "CREATE INDEX history_by_completion ON history (completed);"
    /* Events that are not yet known to be safe in a user's log. They lie after "synced_offset" if at all. */
    "CREATE TABLE outbox (number INTEGER PRIMARY KEY, owner TEXT NOT NULL, path TEXT NOT NULL,"
    "  synced_offset INTEGER NOT NULL, events BLOB NOT NULL);"
    /* "id" is the DAG's cluster, times 2^32, and the offset at which these records end. */
    "CREATE TABLE dag_records (id INTEGER PRIMARY KEY, records BLOB NOT NULL);"
    "CREATE TRIGGER forget_dag AFTER DELETE ON clusters BEGIN"
    "  DELETE FROM dag_records WHERE id BETWEEN old.id << 32 AND (old.id << 32) + 4294967295; END;"
    "PRAGMA user_version = 1;"
    "COMMIT;";

/* Each leads from a format, counting from 1, to the next. */
static const char *const queue_upgrades[SCHEMA_VERSION - 1] = {
    /* A row holds consecutive jobs from "job" on, of which the last "kept" count. "position" is the last
       one's. */
    "BEGIN; ALTER TABLE history ADD COLUMN kept INTEGER NOT NULL DEFAULT 1; PRAGMA user_version = 2; COMMIT;",
};

bool database_damaged(const char *path, const char *how, struct error *err)
{
    AUTO_FREE char *cause = xstrdup(how); /* it may be the error's own text */
    return error_set(
        err, ERROR_SYSTEM,
        "the database '%s' is damaged: %s. To go back to a copy, stop the pool on this host and run "
        "'kuntur backup -restore FOLDER'; to start empty, with cluster 1, move '%s*' away",
        path, cause, path);
}

bool database_error(sqlite3 *db, struct error *err)
{
    int code = sqlite3_extended_errcode(db), cause = sqlite3_system_errno(db);
    /* A failed sync is never counted as a full disk: what the file then holds is unknown. */
    bool full = code == SQLITE_FULL || code == SQLITE_IOERR_SHMSIZE ||
                (code == SQLITE_IOERR_WRITE && (cause == ENOSPC || cause == EDQUOT));
    const char *path = sqlite3_db_filename(db, "main");
    if (sqlite3_errcode(db) == SQLITE_CORRUPT || sqlite3_errcode(db) == SQLITE_NOTADB)
        return database_damaged(path ? path : "", sqlite3_errmsg(db), err);
    return error_set(err, full ? ERROR_UNAVAILABLE : ERROR_SYSTEM, "database '%s': %s", path ? path : "",
                     full ? "its disk is full" : sqlite3_errmsg(db));
}

bool database_run(sqlite3 *db, const char *sql, struct error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || database_error(db, err);
}

bool database_roll_back(sqlite3 *db, struct error *err)
{
    return sqlite3_get_autocommit(db) || database_run(db, "ROLLBACK", err);
}

sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, struct error *err)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        database_error(db, err);
    return statement;
}

static sqlite3 *open_with(const char *path, int flags, struct error *err)
{
    sqlite3 *db = NULL;
    if (sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        error_set(err, ERROR_SYSTEM, "cannot open database '%s': %s", path, sqlite3_errmsg(db));
        sqlite3_close(db);
        return NULL;
    }
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    return db;
}

char *database_mark_path(const char *path)
{
    return xasprintf("%s-made", path);
}

int64_t database_marked_cluster(const char *path)
{
    AUTO_FREE char *mark = database_mark_path(path);
    AUTO_BUFFER struct buffer text = {0};
    (void)file_read(mark, MARK_BYTES, &text, &(struct error){0});
    return strtoll(buffer_text(&text), NULL, 10);
}

/* It is not synced, and a failure is passed over: a mark that lags only proves less. */
void database_mark_cluster(int mark_fd, int64_t cluster)
{
    char text[MARK_BYTES];
    int size = snprintf(text, sizeof text, "%20lld\n", (long long)cluster);
    if (pwrite(mark_fd, text, (size_t)size, 0) < 0)
        return;
}

bool database_read_version(sqlite3 *db, int *version, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(db, "PRAGMA user_version", err);
    if (!query || sqlite3_step(query) != SQLITE_ROW)
        return database_error(db, err);
    *version = sqlite3_column_int(query, 0);
    return true;
}

static bool set_up(sqlite3 *db, const char *path, const char *schema, int known_version, struct error *err)
{
    int version = 0;
    if (!database_read_version(db, &version, err))
        return false;
    if (version > known_version)
        return error_set(err, ERROR_UNSUPPORTED,
                         "database '%s' has format %d, and this Kuntur reads up to %d; run the newer Kuntur",
                         path, version, known_version);
    AUTO_FREE char *mark = database_mark_path(path);
    bool was_made = access(mark, F_OK) == 0;
    if (!version && was_made)
        return database_damaged(path, "it is missing or empty", err);
    /* Debian builds SQLite to overwrite what is deleted, which would double the writing for every job. */
    return database_run(db,
                        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
                        "PRAGMA journal_size_limit = 16777216",
                        err) &&
           (version || database_run(db, schema, err)) &&
           (was_made || file_replace(mark, (struct bytes){"", 0}, 0600, err));
}

/* Jobs' environments may hold secrets, and SQLite gives its other files the mode of this one. */
static bool create_privately(const char *path, struct error *err)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 || errno == EEXIST || error_from_errno(err, "cannot create database '%s'", path);
}

sqlite3 *database_open_with_schema(const char *path, const char *schema, int version, struct error *err)
{
    (void)sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* counting takes a lock at each allocation */
    sqlite3 *db = create_privately(path, err) ? open_with(path, SQLITE_OPEN_READWRITE, err) : NULL;
    if (db && !set_up(db, path, schema, version, err)) {
        sqlite3_close(db);
        return NULL;
    }
    return db;
}

sqlite3 *database_open_for_writing(const char *path, struct error *err)
{
    CLEANUP(sqlite3_close) sqlite3 *db = database_open_with_schema(path, queue_schema, SCHEMA_VERSION, err);
    int version = 0;
    bool good = db && database_read_version(db, &version, err);
    for (; good && version > 0 && version < SCHEMA_VERSION; version++)
        good = database_run(db, queue_upgrades[version - 1], err);
    return good ? TAKE(db) : NULL;
}

sqlite3 *database_open_for_reading(const char *path, struct error *err)
{
    return open_with(path, SQLITE_OPEN_READONLY, err);
}

void database_close(sqlite3 *db)
{
    for (sqlite3_stmt *statement; db && (statement = sqlite3_next_stmt(db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db);
}

struct bytes column_bytes(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    return (struct bytes){data ? data : "", (size_t)sqlite3_column_bytes(statement, column)};
}

const char *column_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

bool database_cluster_ad(sqlite3_stmt *query, int cluster, struct bytes *ad, struct error *err)
{
    sqlite3_reset(query);
    sqlite3_bind_int(query, 1, cluster);
    int step = sqlite3_step(query);
    if (step == SQLITE_DONE)
        return error_set(err, ERROR_INVALID, "the queue database has jobs of cluster %d, but not the cluster",
                         cluster);
    if (step != SQLITE_ROW)
        return database_error(sqlite3_db_handle(query), err);
    *ad = column_bytes(query, 0);
    return true;
}

bool database_set_last_cluster(sqlite3 *db, int64_t last, struct error *err)
{
    AUTO_FREE char *sql = xasprintf("BEGIN; DELETE FROM sqlite_sequence WHERE name = 'clusters';"
                                    "INSERT INTO sqlite_sequence VALUES ('clusters', %lld); COMMIT",
                                    (long long)last);
    return database_run(db, sql, err);
}
