#include "scratch_dag.h"

#include "dagman/rescue.h"

static void expect_plan(struct scratch *scratch, const char *file, int64_t number, int64_t next)
{
    for (int again = 0; again < 2; again++) {
        struct rescue_plan plan = {0};
        struct error err;
        assert_true(rescue_choose(&scratch->settings, &plan, &err));
        AUTO_FREE char *chosen = plan.file;
        assert_string_equal(chosen ?: "", file);
        assert_int_equal(plan.number, number);
        assert_int_equal(plan.next_number, next);
    }
}

static void rescue_files_are_numbered(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, "JOB A a.sub\n", "DAGMAN_MAX_RESCUE_NUM = 4");
    expect_plan(scratch, "", 0, 1);
    write_file("a.dag.rescue001", "");
    write_file("a.dag.rescue002", "");
    write_file("a.dag.rescue004", "");
    write_file("b.dag.rescue001", "");
    expect_plan(scratch, "a.dag.rescue004", 4, 4);

    scratch->settings.rescue_number = 3;
    struct error err;
    assert_false(rescue_choose(&scratch->settings, &(struct rescue_plan){0}, &err));
    assert_contains(err.text, "a.dag.rescue003");
    assert_int_equal(access("a.dag.rescue004", F_OK), 0);

    scratch->settings.rescue_number = 2;
    expect_plan(scratch, "a.dag.rescue002", 2, 3);
    assert_int_equal(access("a.dag.rescue004.old", F_OK), 0);

    scratch->settings.rescue_number = 0;
    scratch->settings.auto_rescues = false;
    expect_plan(scratch, "", 0, 3);
    scratch->settings.rescue_file = "b.dag.rescue001";
    expect_plan(scratch, "b.dag.rescue001", 0, 3);
    scratch->settings.rescue_file = "./a.dag.rescue001";
    expect_plan(scratch, "./a.dag.rescue001", 1, 2);

    scratch->settings.rescue_file = NULL;
    load(scratch, "JOB A a.sub\n", "DAGMAN_MAX_RESCUE_NUM = 0");
    expect_plan(scratch, "", 0, 0);
}

static void a_rescue_file_reads_back(void **state)
{
    struct scratch *scratch = *state;
    load(scratch,
         "JOB A s\nJOB B s\nJOB C s\nJOB D s\nFINAL F s\nSERVICE S s\nWEAK PARENT C CHILD D\n"
         "RETRY B 5 UNLESS-EXIT 7\n",
         "DAGMAN_RESET_RETRIES_UPON_RESCUE = false");
    const enum node_state states[] = {NODE_DONE,      NODE_FAILED, NODE_FAILED,
                                      NODE_SUBMITTED, NODE_DONE,   NODE_DONE};
    for (uint32_t i = 0; i < COUNT_OF(states); i++)
        dag_progress_set(scratch->progress, i, states[i]);
    scratch->progress->nodes[1].retry = 2;
    scratch->settings.primary = "odd\nDONE B";
    struct error err;
    assert_true(rescue_write(&scratch->settings, scratch->progress, 12, &err));
    assert_contains(read_file(scratch, "a.dag.rescue012"), "# Nodes that failed: 2\n#   B,C,<ENDLIST>\n");

    AUTO_STRINGS struct strings warnings = {0};
    assert_true(dag_apply_rescue(scratch->dag, "a.dag.rescue012", &warnings, &err));
    const struct dag_node *nodes = scratch->dag->nodes.items;
    for (uint32_t i = 0; i < COUNT_OF(states); i++)
        assert_int_equal(nodes[i].is_done, i == 0 || i == 2);
    assert_int_equal(nodes[1].retries, 3);
    assert_int_equal(nodes[1].unless_exit, 7);
}

static void a_save_point_keeps_the_one_before(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, "JOB A s\nJOB B s\nSAVE_POINT_FILE B\n", "");
    struct error err;
    assert_true(rescue_write_save_point(&scratch->settings, scratch->progress, 1, &err));
    dag_progress_set(scratch->progress, 0, NODE_DONE);
    assert_true(rescue_write_save_point(&scratch->settings, scratch->progress, 1, &err));
    assert_contains(read_file(scratch, "save_files/B-a.dag.save"), "\nDONE A\n");
    assert_null(strstr(read_file(scratch, "save_files/B-a.dag.save.old"), "\nDONE A\n"));
}

static void note_name(uint32_t node, const struct logged_try *try, void *context)
{
    struct scratch *scratch = context;
    if (try->has_succeeded)
        buffer_add_text(&scratch->text, scratch->dag->nodes.items[node].name);
}

static void expect_recovered(struct scratch *scratch, const char *log, const char *names)
{
    if (log)
        write_file("nodes.log", log);
    buffer_truncate(&scratch->text, 0);
    struct error err;
    assert_true(rescue_read_tries(&scratch->settings, scratch->dag, note_name, scratch, &err));
    assert_string_equal(buffer_text(&scratch->text), names);
}

#define EVENT(type, job, text) type " (" job ".000) 2027-01-04 13:56:57 " text "\n...\n"
#define SUBMIT(job, node) EVENT("000", job, "Job submitted from host: <h>\n    DAG Node: " node)
#define END(job, code) EVENT("005", job, "Job terminated.\n\t(1) Normal termination (return value " #code ")")
#define POST(job, node, code) \
    EVENT("016", job,         \
          "POST Script terminated.\n\t(1) Normal termination (return value " #code ")\n    DAG Node: " node)

static void the_log_shows_each_last_try(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, "JOB A s\nJOB P s\nSCRIPT POST P x\n", "");
    static const char *const cases[][2] = {
        {NULL, ""},
        {SUBMIT("1.0", "A"), ""},
        {SUBMIT("1.0", "A") END("1.0", 0), "A"},
        {SUBMIT("1.0", "A") END("1.0", 0) "005 (1.0", "A"},
        {SUBMIT("1.0", "Other") END("1.0", 0), ""},
        {SUBMIT("1.0", "A") END("1.0", 1) SUBMIT("2.0", "A") END("2.0", 0), "A"},
        {SUBMIT("1.0", "A") END("1.0", 0) SUBMIT("2.0", "A"), ""},
        {SUBMIT("1.0", "A") SUBMIT("1.1", "A") END("1.0", 0) END("1.0", 0), ""},
        {SUBMIT("1.0", "A") SUBMIT("1.1", "A") END("1.1", 0) END("1.0", 0), "A"},
        {SUBMIT("1.0", "A") SUBMIT("1.1", "A") END("1.1", 0) EVENT("009", "1.0", "Job was aborted."), ""},
        {SUBMIT("1.0", "A") EVENT("005", "1.0", "Job terminated.\n\t(0) Abnormal termination (signal 9)"),
         ""},
        {EVENT("035", "1.-1", "Cluster submitted from host: <h>") SUBMIT("1.0", "A") END("1.0", 0), ""},
        {EVENT("000", "1.0",
               "Job submitted from host: <h>\n    [ DAGNodeName = \"A\"; JobBatchName = \"a\" ]")
             END("1.0", 0),
         "A"},
        {SUBMIT("1.0", "P") END("1.0", 0), ""},
        {SUBMIT("1.0", "P") END("1.0", 0) POST("1.0", "P", 1), ""},
        {SUBMIT("1.0", "P") END("1.0", 1) POST("1.0", "P", 0), "P"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_recovered(scratch, cases[i][0], cases[i][1]);
    load(scratch, "JOB A s\n", "DAGMAN_NODE_JOB_FAILURE_TOLERANCE = 1");
    expect_recovered(scratch, SUBMIT("1.0", "A") SUBMIT("1.1", "A") END("1.1", 0) END("1.0", 3), "A");
}

static void the_engines_own_events_read_back(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, "JOB N s NOOP\nJOB S s\nJOB P s\nJOB K s\nJOB W s NOOP\nSCRIPT POST W x\n", "");
    AUTO_BUFFER struct buffer log = {0};
    rescue_print_noop_events(scratch->dag, 0, &log);
    rescue_print_skip_event(scratch->dag, 1, &log);
    rescue_print_post_event(scratch->dag, 2, (struct job_id){0, 0}, 0, &log);
    rescue_print_post_event(scratch->dag, 3, (struct job_id){4, 0}, -9, &log);
    rescue_print_noop_events(scratch->dag, 4, &log);
    assert_contains(log.data,
                    "POST Script terminated.\n\t(0) Abnormal termination (signal 9)\n    DAG Node: K\n...\n");
    assert_contains(log.data, "016 (000.2147483647.003) ");
    expect_recovered(scratch, log.data, "NSP");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(rescue_files_are_numbered),         SCRATCH_TEST(a_rescue_file_reads_back),
        SCRATCH_TEST(a_save_point_keeps_the_one_before), SCRATCH_TEST(the_log_shows_each_last_try),
        SCRATCH_TEST(the_engines_own_events_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
