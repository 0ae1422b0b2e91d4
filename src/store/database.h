/* database.h: one SQLite connection, which one thread uses at a time. */
#pragma once

#include <sqlite3.h>

#include "base/buffer.h"

/* Runs "schema", which sets user_version, if the file is new, and refuses a later version than that. */
sqlite3 *database_open_with_schema(const char *path, const char *schema, int version, struct error *err);
/* The queue's, which is brought up to the present format. */
sqlite3 *database_open_for_writing(const char *path, struct error *err);
sqlite3 *database_open_for_reading(const char *path, struct error *err);
/* Also finalizes the statements that were prepared on it. Accepts NULL. */
void database_close(sqlite3 *db);

/* Returns false, with the connection's last error. A full disk is ERROR_UNAVAILABLE. */
bool database_error(sqlite3 *db, struct error *err);

/* Returns false, and says how to restore it. */
bool database_damaged(const char *path, const char *how, struct error *err);

/* 0 in a database that is empty. */
bool database_read_version(sqlite3 *db, int *version, struct error *err);

/* A file beside each database, its mark, tells its loss from a first start. The queue's also holds the last
 * cluster that was committed, since SQLite silently drops all that follows damage in its write-ahead log. */
char *database_mark_path(const char *path) NEVER_NULL;
int64_t database_marked_cluster(const char *path);
void database_mark_cluster(int mark_fd, int64_t cluster);

bool database_run(sqlite3 *db, const char *sql, struct error *err);
/* After a failure in a transaction, which SQLite may have ended by itself. */
bool database_roll_back(sqlite3 *db, struct error *err);
sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, struct error *err);
DEFINE_CLEANUP(sqlite3 *, sqlite3_close)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
#define AUTO_STATEMENT CLEANUP(sqlite3_finalize)

/* Both are borrowed until the next step. */
struct bytes column_bytes(sqlite3_stmt *statement, int column);
const char *column_text(sqlite3_stmt *statement, int column);

/* Runs a statement prepared from this query. The ad is borrowed until the statement is reset or run again. */
#define CLUSTER_AD_QUERY "SELECT ad FROM clusters WHERE id = ?"
bool database_cluster_ad(sqlite3_stmt *query, int cluster, struct bytes *ad, struct error *err);

/* New clusters are numbered after it. */
bool database_set_last_cluster(sqlite3 *db, int64_t last, struct error *err);
