#include "store/history.h"

#include "store/database.h"

enum query {
    BACKWARDS,
    FORWARDS,
    OWNER_BACKWARDS,
    OWNER_FORWARDS,
    AT_POSITION,
    IN_RANGE,
    FINISHED_FROM,
    LAST_POSITION,
    COMPLETED_IN,
    LAST_COMPLETED_BY,
    CLUSTER_AD,
    QUERY_COUNT
};

#define ROWS "SELECT position, job, owner, ad, kept, finished FROM history WHERE "

static const char *const queries[QUERY_COUNT] = {
    [BACKWARDS] = ROWS "position BETWEEN ?1 AND ?2 ORDER BY position DESC",
    [FORWARDS] = ROWS "position BETWEEN ?1 AND ?2 ORDER BY position",
    [OWNER_BACKWARDS] = ROWS "owner = ?3 AND position BETWEEN ?1 AND ?2 ORDER BY position DESC",
    [OWNER_FORWARDS] = ROWS "owner = ?3 AND position BETWEEN ?1 AND ?2 ORDER BY position",
    [AT_POSITION] = ROWS "position = ?1",
    /* From the row in which the range's first job would be. */
    [IN_RANGE] =
        ("SELECT position FROM history WHERE job BETWEEN"
         " ifnull((SELECT max(job) FROM history WHERE job BETWEEN ?1 >> 32 << 32 AND ?1), ?1) AND ?2"),
    [FINISHED_FROM] = "SELECT finished FROM history WHERE position >= ?1 ORDER BY position LIMIT 1",
    [LAST_POSITION] = "SELECT max(position) FROM history",
    [COMPLETED_IN] = "SELECT min(position), max(position) FROM history WHERE completed BETWEEN ?1 AND ?2",
    /* From the newest back, which passes only the jobs that the scan will then consider. */
    [LAST_COMPLETED_BY] =
        "SELECT position FROM history WHERE +completed <= ?1 ORDER BY position DESC LIMIT 1",
    [CLUSTER_AD] = CLUSTER_AD_QUERY,
};

struct history {
    sqlite3 *db;
    sqlite3_stmt *statements[QUERY_COUNT];
};

struct history *history_open(const char *path, struct error *err)
{
    sqlite3 *db = database_open_for_reading(path, err);
    if (!db)
        return NULL;
    struct history *history = NEW(struct history);
    history->db = db;
    for (size_t i = 0; i < QUERY_COUNT; i++) {
        history->statements[i] = database_prepare(db, queries[i], err);
        if (!history->statements[i]) {
            history_close(history);
            return NULL;
        }
    }
    return history;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    database_close(history->db);
    free(history);
}

void history_scan_release(struct history_scan *scan)
{
    VEC_RELEASE(&scan->positions);
}

static bool visit_row(sqlite3_stmt *query, history_visitor *visit, void *context)
{
    struct history_row row = {job_id_of_key((uint64_t)sqlite3_column_int64(query, 1)),
                              column_text(query, 2),
                              column_bytes(query, 3),
                              (size_t)sqlite3_column_int64(query, 4),
                              sqlite3_column_int64(query, 0),
                              sqlite3_column_int64(query, 5)};
    return visit(&row, context);
}

/* The one or two numbers that the query gives, or zeros if it gives none. */
static bool look_up(struct history *history, enum query which, struct history_span given,
                    struct history_span *found, struct error *err)
{
    sqlite3_stmt *query = history->statements[which];
    sqlite3_reset(query);
    for (int i = 1; i <= sqlite3_bind_parameter_count(query); i++)
        sqlite3_bind_int64(query, i, i == 1 ? given.first : given.last);
    int step = sqlite3_step(query);
    *found = (struct history_span){0};
    if (step == SQLITE_ROW)
        *found = (struct history_span){sqlite3_column_int64(query, 0),
                                       sqlite3_column_int64(query, sqlite3_column_count(query) - 1)};
    return step == SQLITE_ROW || step == SQLITE_DONE || database_error(history->db, err);
}

bool history_last_position(struct history *history, int64_t *position, struct error *err)
{
    struct history_span found;
    bool is_found = look_up(history, LAST_POSITION, (struct history_span){0}, &found, err);
    sqlite3_reset(history->statements[LAST_POSITION]);
    *position = found.last;
    return is_found;
}

static bool first_finished_since(struct history *history, int64_t time, int64_t *position, struct error *err)
{
    int64_t last = 0;
    if (!history_last_position(history, &last, err))
        return false;
    struct history_span found;
    int64_t low = 0, high = last + 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (!look_up(history, FINISHED_FROM, (struct history_span){.first = middle}, &found, err))
            return false;
        if (found.first < time)
            low = middle + 1;
        else
            high = middle;
    }
    *position = low;
    return true;
}

static bool find_window(struct history *history, struct history_scan *scan, struct error *err)
{
    const struct history_window *window = &scan->window;
    struct history_span within = {0, INT64_MAX}, stop = {0};
    int64_t first_left = 0;
    if ((window->by_completion && !look_up(history, COMPLETED_IN, window->completed, &within, err)) ||
        (window->left_since && !first_finished_since(history, window->left_since, &first_left, err)) ||
        (window->stops &&
         !look_up(history, LAST_COMPLETED_BY, (struct history_span){.first = window->stop_time}, &stop, err)))
        return false;
    scan->within = (struct history_span){
        MAX(within.first, MAX(first_left, MAX(stop.first, window->after) + 1)), within.last};
    return true;
}

static bool continue_in_order(struct history *history, struct history_scan *scan, history_visitor *visit,
                              void *context, struct error *err)
{
    sqlite3_stmt *query = history->statements[(scan->owner ? OWNER_BACKWARDS : BACKWARDS) + scan->forwards];
    sqlite3_bind_int64(query, 1, scan->within.first);
    sqlite3_bind_int64(query, 2, scan->within.last);
    if (scan->owner)
        sqlite3_bind_text(query, 3, scan->owner, -1, SQLITE_STATIC);
    int step = 0;
    while ((step = sqlite3_step(query)) == SQLITE_ROW) {
        if (scan->forwards)
            scan->within.first = sqlite3_column_int64(query, 0) + 1;
        else
            scan->within.last = sqlite3_column_int64(query, 0) - 1;
        if (!visit_row(query, visit, context))
            return true;
    }
    scan->finished = true;
    return step == SQLITE_DONE || database_error(history->db, err);
}

static int compare_positions(const void *a, const void *b, void *forwards)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    int order = (left > right) - (left < right);
    return *(bool *)forwards ? order : -order;
}

static bool find_positions(struct history *history, struct history_scan *scan, struct error *err)
{
    sqlite3_stmt *query = history->statements[IN_RANGE];
    for (size_t i = 0; i < scan->range_count; i++) {
        sqlite3_reset(query);
        sqlite3_bind_int64(query, 1, (int64_t)scan->ranges[i].first);
        sqlite3_bind_int64(query, 2, (int64_t)scan->ranges[i].last);
        int step = 0;
        while ((step = sqlite3_step(query)) == SQLITE_ROW) {
            int64_t position = sqlite3_column_int64(query, 0);
            if (position >= scan->within.first && position <= scan->within.last)
                VEC_PUSH(&scan->positions, position);
        }
        if (step != SQLITE_DONE)
            return database_error(history->db, err);
    }
    if (scan->positions.items)
        qsort_r(scan->positions.items, scan->positions.count, sizeof(int64_t), compare_positions,
                &scan->forwards);
    return true;
}

static bool continue_in_ranges(struct history *history, struct history_scan *scan, history_visitor *visit,
                               void *context, struct error *err)
{
    if (!scan->started && !find_positions(history, scan, err))
        return false;
    sqlite3_stmt *query = history->statements[AT_POSITION];
    while (scan->next < scan->positions.count) {
        const int64_t *position = &scan->positions.items[scan->next++];
        if (scan->next > 1 && *position == position[-1])
            continue; /* several ranges have led to this row */
        sqlite3_reset(query);
        sqlite3_bind_int64(query, 1, *position);
        int step = sqlite3_step(query);
        if (step != SQLITE_ROW && step != SQLITE_DONE)
            return database_error(history->db, err);
        if (step == SQLITE_ROW && !visit_row(query, visit, context))
            return true;
    }
    scan->finished = true;
    return true;
}

bool history_continue(struct history *history, struct history_scan *scan, history_visitor *visit,
                      void *context, struct error *err)
{
    /* One transaction for the call, or each look-up would take and drop the locks again. */
    if (!database_run(history->db, "BEGIN", err))
        return false;
    bool good =
        (scan->started || find_window(history, scan, err)) &&
        (scan->range_count ? continue_in_ranges : continue_in_order)(history, scan, visit, context, err);
    scan->started = true;
    for (size_t i = 0; i < QUERY_COUNT; i++)
        sqlite3_reset(history->statements[i]);
    return (sqlite3_get_autocommit(history->db) || database_run(history->db, "COMMIT", err)) && good;
}

bool history_cluster_ad(struct history *history, int32_t cluster, struct bytes *ad, struct error *err)
{
    return database_cluster_ad(history->statements[CLUSTER_AD], cluster, ad, err);
}
