#include "unit/folder.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "store/database.h"
#include "store/history.h"
#include "store/store.h"

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

struct fixture {
    char *folder;
    char *path;
    struct store *store;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    fixture->folder = folder_new();
    fixture->path = path_join(fixture->folder, "queue.db");
    struct error err;
    fixture->store = store_open(fixture->path, &err);
    return !fixture->store;
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    store_close(fixture->store);
    free(fixture->path);
    folder_free(fixture->folder);
    return 0;
}

static void note_nonce(uint64_t nonce, void *context)
{
    buffer_printf(context, "nonce %llx;", (unsigned long long)nonce);
}

static void note_events(const struct stored_events *events, void *context)
{
    buffer_printf(context, "%s@%d %.*s;", events->path, (int)events->synced_offset, (int)events->text.size,
                  events->text.data);
}

static bool note_job(struct job_id id, struct bytes attempt, struct bytes ad, void *context,
                     struct error *err)
{
    (void)err;
    buffer_printf(context, JOB_ID_FORMAT " %.*s%.*s;", JOB_ID_ARGS(id), (int)ad.size, ad.data,
                  (int)attempt.size, attempt.data);
    return true;
}

static bool note_cluster(int32_t id, struct bytes ad, void *context, struct error *err)
{
    return note_job((struct job_id){id, -1}, BYTES(""), ad, context, err);
}

static void assert_reopens_as(struct fixture *fixture, int32_t last_cluster, const char *contents)
{
    static const struct store_visitor visitor = {1, note_nonce, note_events, note_cluster, note_job};
    struct error err;
    store_close(fixture->store);
    fixture->store = store_open(fixture->path, &err);
    AUTO_BUFFER struct buffer seen = {0};
    struct store_summary summary;
    assert_true(store_load(fixture->store, &visitor, &seen, &summary, &err));
    assert_string_equal(buffer_text(&seen), contents);
    assert_int_equal(summary.last_cluster, last_cluster);
}

static void retire(struct buffer *batch, struct job_id first, size_t count, const char *owner)
{
    batch_retire_jobs(
        batch, &(struct retired_jobs){.first = first, .count = count, .owner = owner, .ads = BYTES("")});
}

static void what_was_committed_is_loaded(void **state)
{
    struct fixture *fixture = *state;
    AUTO_BUFFER struct buffer batch = {0};
    batch_put_cluster(&batch, 4, 1, BYTES("four"));
    batch_put_cluster(&batch, 9, UINT64_MAX, BYTES("nine"));
    batch_put_job(&batch, (struct job_id){4, 1}, BYTES(""), BYTES("old"));
    batch_put_job(&batch, (struct job_id){4, 1}, BYTES("+run"), BYTES("new"));
    batch_put_job(&batch, (struct job_id){9, 0}, BYTES(""), BYTES("done"));
    AUTO_BUFFER struct buffer other = {0};
    batch_put_job(&other, (struct job_id){9, 1}, BYTES(""), BYTES("done"));
    batch_put_job(&other, (struct job_id){9, 2}, BYTES(""), BYTES("left"));
    batch_include(&batch, buffer_bytes(&other));
    retire(&batch, (struct job_id){9, 0}, 2, "ana");
    batch_put_events(&batch, &(struct stored_events){1, "ana", "/log", 0, BYTES("first")});
    batch_put_events(&batch, &(struct stored_events){2, "ana", "/log", 0, BYTES("second")});
    batch_delete_events(&batch, 1);
    batch_set_synced_offset(&batch, 2, 5);
    struct error err;
    assert_true(store_commit(fixture->store, buffer_bytes(&batch), &err));
    assert_reopens_as(fixture, 9,
                      "nonce ffffffffffffffff;/log@5 second;4.-1 four;4.1 new+run;9.-1 nine;9.2 left;");
    struct stat status;
    assert_int_equal(stat(fixture->path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void a_commit_that_cannot_be_written_leaves_nothing(void **state)
{
    struct fixture *fixture = *state;
    AUTO_BUFFER struct buffer batch = {0};
    batch_put_cluster(&batch, 1, 1, BYTES("one"));
    for (int proc = 0; proc < 50000; proc++)
        batch_put_job(&batch, (struct job_id){1, proc}, BYTES(""), BYTES("a job's own attributes"));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, usual.rlim_max}), 0);
    struct error err;
    bool committed = store_commit(fixture->store, buffer_bytes(&batch), &err);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(committed);
    assert_reopens_as(fixture, 0, "");
}

static void a_newer_format_is_refused(void **state)
{
    struct fixture *fixture = *state;
    store_close(TAKE(fixture->store));
    struct error err;
    sqlite3 *db = database_open_for_writing(fixture->path, &err);
    assert_true(database_run(db, "PRAGMA user_version = 999", &err));
    sqlite3_close(db);
    assert_null(store_open(fixture->path, &err));
    assert_contains(err.text, "format 999");
}

static bool note_and_pause(const struct history_row *row, void *context)
{
    buffer_printf(context, JOB_ID_FORMAT " ", JOB_ID_ARGS(row->first));
    return false;
}

static void assert_scan(struct history *history, struct history_scan scan, const char *jobs)
{
    AUTO_BUFFER struct buffer seen = {0};
    struct error err;
    while (!scan.finished)
        assert_true(history_continue(history, &scan, note_and_pause, &seen, &err));
    assert_string_equal(buffer_text(&seen), jobs);
    history_scan_release(&scan);
}

static void history_scans_resume_where_they_paused(void **state)
{
    struct fixture *fixture = *state;
    AUTO_BUFFER struct buffer batch = {0};
    const struct job_id order[] = {{2, 1}, {1, 0}, {3, 0}, {2, 0}};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        retire(&batch, order[i], 1, i % 2 ? "ana" : "bruno");
    struct error err;
    assert_true(store_commit(fixture->store, buffer_bytes(&batch), &err));

    struct history *history = history_open(fixture->path, &err);
    const struct job_range range = {job_id_key(order[3]), job_id_key(order[2])};
    assert_scan(history, (struct history_scan){0}, "2.0 3.0 1.0 2.1 ");
    assert_scan(history, (struct history_scan){.forwards = true}, "2.1 1.0 3.0 2.0 ");
    assert_scan(history, (struct history_scan){.owner = "ana"}, "2.0 1.0 ");
    assert_scan(history, (struct history_scan){.owner = "bruno", .forwards = true}, "2.1 3.0 ");
    assert_scan(history, (struct history_scan){.ranges = &range, .range_count = 1}, "2.0 3.0 2.1 ");
    history_close(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(what_was_committed_is_loaded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_commit_that_cannot_be_written_leaves_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newer_format_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(history_scans_resume_where_they_paused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
