#include "store/dag_records.h"

#include "store/database.h"

enum {
    PAGE_BYTES = 2 << 20
};

static bool read_rows(sqlite3 *db, int32_t dag, int64_t offset, struct buffer *records, struct error *err)
{
    AUTO_STATEMENT sqlite3_stmt *rows =
        database_prepare(db,
                         "SELECT id & 4294967295, records FROM dag_records"
                         " WHERE id > (?1 << 32) + ?2 AND id < (?1 + 1) << 32 ORDER BY id",
                         err);
    if (!rows)
        return false;
    sqlite3_bind_int(rows, 1, dag);
    sqlite3_bind_int64(rows, 2, offset);
    int step = SQLITE_DONE;
    while (records->size < PAGE_BYTES && (step = sqlite3_step(rows)) == SQLITE_ROW) {
        struct bytes row = column_bytes(rows, 1);
        int64_t end = sqlite3_column_int64(rows, 0);
        size_t wanted = (size_t)(end - offset);
        if (wanted > row.size)
            return database_damaged(sqlite3_db_filename(db, "main"), "a DAG's records have a gap", err);
        buffer_add(records, row.data + row.size - wanted, wanted);
        offset = end;
    }
    return step == SQLITE_ROW || step == SQLITE_DONE || database_error(db, err);
}

bool dag_records_read(const char *path, int32_t dag, int64_t offset, struct buffer *cluster_ad,
                      struct buffer *records, struct error *err)
{
    CLEANUP(sqlite3_close) sqlite3 *db = database_open_for_reading(path, err);
    AUTO_STATEMENT sqlite3_stmt *clusters = db ? database_prepare(db, CLUSTER_AD_QUERY, err) : NULL;
    struct bytes ad = {0};
    if (!clusters || !read_rows(db, dag, offset, records, err) ||
        (records->size && !database_cluster_ad(clusters, dag, &ad, err)))
        return false;
    buffer_add(cluster_ad, ad.data, ad.size);
    return true;
}
