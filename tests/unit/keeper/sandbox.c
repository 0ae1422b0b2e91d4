/* Recycling sandboxes, and measuring them while a job runs. */
#include "keeper/sandbox.h"

#include "keeper/meter.h"
#include "scratch.h"

struct bench {
    struct trash trash;
    struct sandbox *sandbox;
};

static void bench_begin(struct bench *bench, const char *execute_dir)
{
    bench->trash = (struct trash){.fd = -1};
    bench->sandbox = sandbox_new(&(struct setup_order){.keeper_id = 7,
                                                       .execute_dir = execute_dir,
                                                       .job_ad_name = "job",
                                                       .machine_ad_name = "machine",
                                                       .tmp_name = "tmp"},
                                 &bench->trash);
}

static void bench_end(struct bench *bench)
{
    sandbox_discard(bench->sandbox);
    sandbox_free(bench->sandbox);
    while (!trash_is_empty(&bench->trash))
        trash_advance(&bench->trash);
    trash_release(&bench->trash);
}

/* Enters it, and checks that it holds nothing but its fixtures. */
static void open_clean(struct bench *bench, const char *job_ad)
{
    struct error err;
    assert_true(sandbox_open(bench->sandbox,
                             &(struct job_order){.job_ad = {job_ad, strlen(job_ad)},
                                                 .machine_ad = {"m", 1},
                                                 .chirp_config = {"c", 1}},
                             &err));
    assert_int_equal(chdir(sandbox_path(bench->sandbox)), 0);
    struct extent found;
    assert_true(sandbox_measure(bench->sandbox, &found));
    assert_int_equal(found.entries, 4);
    AUTO_BUFFER struct buffer text = {0};
    assert_true(file_read("job", 100, &text, &err));
    assert_string_equal(buffer_text(&text), job_ad);
}

static void a_tidy_sandbox_serves_again_under_a_new_name(void **state)
{
    struct bench bench;
    bench_begin(&bench, *state);
    open_clean(&bench, "a long first ad");
    AUTO_FREE char *first = xstrdup(sandbox_path(bench.sandbox));
    make_file(".", "output", 1024);
    make_files("tmp", 5);
    struct extent found;
    assert_true(sandbox_close(bench.sandbox, &found));
    assert_int_equal(found.entries, 10);
    assert_in_range(found.kb, 1024, 1024 + 128);
    assert_false(exists(first));
    assert_true(trash_is_empty(&bench.trash));
    open_clean(&bench, "short");
    bench_end(&bench);
}

static bool tamper(int how)
{
    switch (how) {
    case 0:
        return chmod(".", 0777) == 0;
    case 1:
        return link("job", "../kept") == 0;
    case 2:
        return rename("tmp", "moved") == 0 && symlink("moved", "tmp") == 0;
    case 3:
        return truncate("job", 50) == 0;
    default:
        return unlink("machine") == 0;
    }
}

static void one_that_was_tampered_with_is_thrown_away(void **state)
{
    for (int how = 0; how < 5; how++) {
        struct bench bench;
        bench_begin(&bench, *state);
        open_clean(&bench, "first");
        assert_true(tamper(how));
        (void)sandbox_close(bench.sandbox, NULL);
        assert_false(trash_is_empty(&bench.trash));
        open_clean(&bench, "second");
        bench_end(&bench);
    }
}

static void a_successor_keeps_only_the_sandbox_that_it_is_given(void **state)
{
    static const char *const names[] = {"dir_7_1", "dir_7_2", "dir_71_1"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(mkdir(names[i], 0700), 0);
    struct bench bench;
    bench_begin(&bench, *state);
    AUTO_FREE char *path = path_join(*state, "dir_7_2");
    sandbox_inherit(bench.sandbox, path);
    while (!trash_is_empty(&bench.trash))
        trash_advance(&bench.trash);
    assert_true(!exists("dir_7_1") && exists("dir_7_2"));
    bench_end(&bench);
    assert_true(!exists("dir_7_2") && exists("dir_71_1"));
}

static void a_large_one_is_measured_in_steps_that_only_raise_the_figures(void **state)
{
    struct bench bench;
    bench_begin(&bench, *state);
    open_clean(&bench, "ad");
    make_files(".", 2500);
    struct usage usage = {.disk_kb = 9000, .disk_now_kb = 9000};
    struct meter meter = {0};
    struct tracker tracker = {0};
    (void)meter_advance(&meter, &tracker, bench.sandbox, &usage);
    assert_in_range(usage.file_count, 1, 2000);
    assert_int_equal(usage.disk_now_kb, 9000);
    while (!meter_due_at(&meter))
        (void)meter_advance(&meter, &tracker, bench.sandbox, &usage);
    assert_int_equal(usage.file_count, 2504);
    assert_true(usage.disk_now_kb < 9000 && usage.disk_kb == 9000);
    bench_end(&bench);
}

static void small_changes_wait_for_the_regular_report(void **state)
{
    (void)state;
    struct meter meter = {0};
    struct usage usage = {.memory_now_kb = 1000};
    assert_true(meter_take_news(&meter, &usage, 0));
    usage = (struct usage){.memory_now_kb = 1010, .user_cpu_us = 1};
    assert_false(meter_take_news(&meter, &usage, 1000));
    assert_true(meter_take_news(&meter, &usage, 3000));
    usage.memory_now_kb = 2000;
    assert_true(meter_take_news(&meter, &usage, 3001));
    assert_false(meter_take_news(&meter, &usage, 60000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_tidy_sandbox_serves_again_under_a_new_name),
        SCRATCH_TEST(one_that_was_tampered_with_is_thrown_away),
        SCRATCH_TEST(a_successor_keeps_only_the_sandbox_that_it_is_given),
        SCRATCH_TEST(a_large_one_is_measured_in_steps_that_only_raise_the_figures),
        cmocka_unit_test(small_changes_wait_for_the_regular_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
