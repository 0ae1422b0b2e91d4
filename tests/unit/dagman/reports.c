#include "scratch_dag.h"

#include <jansson.h>

#include "classad/reader.h"
#include "dagman/reports.h"

#define ODD_FAILURE "no \"such\" \\ file\nAll jobs Completed!\033[2J"

static struct reports *begin(struct scratch *scratch, int64_t rescue_number)
{
    struct reports *reports = reports_new(&scratch->settings, (struct job_id){7, 0});
    reports_begin(reports, scratch->progress, rescue_number, false);
    return reports;
}

static void set_state(struct scratch *scratch, struct reports *reports, uint32_t node, enum node_state state)
{
    dag_progress_set(scratch->progress, node, state);
    reports_step(reports, &(struct step){.kind = STEP_NODE_STATE, .node = node});
}

/* The first node succeeds, and the second fails twice. */
static void run_to_failure(struct scratch *scratch, int64_t rescue_number)
{
    struct reports *reports = begin(scratch, rescue_number);
    static const struct step steps[] = {
        {STEP_SCRIPT_STARTED, 0, .script = SCRIPT_PRE},
        {STEP_SCRIPT_ENDED, 0, .script = SCRIPT_PRE},
        {STEP_JOB_SUBMITTED, 0},
        {STEP_JOB_STATUS, 0, .value = JOB_RUNNING, .status_before = JOB_IDLE},
        {STEP_JOB_ENDED, 0},
        {STEP_JOBS_ENDED, 0},
        {STEP_SUBMIT_FAILED, 1},
        {STEP_RETRY, 1},
        {STEP_JOB_ENDED, 1, .proc = 2, .value = -9},
        {STEP_JOBS_ENDED, 1, .value = -9},
    };
    scratch->progress->nodes[0].cluster = 8;
    scratch->progress->nodes[1].cluster = 9;
    scratch->progress->nodes[1].failure = xstrdup(ODD_FAILURE);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        reports_step(reports, &steps[i]);
    set_state(scratch, reports, 0, NODE_DONE);
    set_state(scratch, reports, 1, NODE_FAILED);
    scratch->progress->status = DAG_NODE_FAILED;
    reports_finish(reports, 1, true);
}

#define CHAIN "JOB A a.sub\nJOB B b.sub\nJOB C b.sub\nPARENT A CHILD B\nPARENT B CHILD C\n"

static void the_narrative_tells_the_cause(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, CHAIN, "");
    run_to_failure(scratch, 0);
    const char *text = read_file(scratch, "out");
    assert_contains(text, " ** condor_scheduniv_exec.7.0 (CONDOR_DAGMAN) STARTING UP\n");
    assert_contains(text, " Event: ULOG_EXECUTE for HTCondor Node A (8.0.0)");
    assert_contains(text, " Node B job proc (9.2.0) failed with signal 9.\n");
    assert_contains(text, " ERROR: node B failed: no \"such\" \\ file\n");
    assert_contains(text, "   | All jobs Completed! [2J\n");
    assert_contains(text, "     1       0        0       0       0          0        1        1\n");
    assert_contains(text, " EXITING WITH STATUS 1\n");

    scratch->settings.debug_log = "quiet";
    scratch->settings.verbosity = 1;
    load(scratch, CHAIN, "");
    run_to_failure(scratch, 0);
    assert_contains(read_file(scratch, "quiet"), "ERROR: node B failed");
    assert_null(strstr(scratch->text.data, "Event:"));
}

static void jobstate_has_tags_and_numbers_tries_across_runs(void **state)
{
    struct scratch *scratch = *state;
    write_file("a.sub", "+pegasus_site = \"local\"\r\nqueue\r\n");
    write_file("b.sub", "+job_tag_name = \"+Where\"\nMY.where=\"far away\"\n");
    for (int64_t rescue = 0; rescue < 2; rescue++) {
        load(scratch, CHAIN "JOBSTATE_LOG js\n", "");
        run_to_failure(scratch, rescue);
    }
    static const char *const lines[] = {" INTERNAL *** DAGMAN_STARTED 7.0 ***\n",
                                        " A PRE_SCRIPT_SUCCESS - local - 1\n",
                                        " A SUBMIT 8.0 local - 1\n",
                                        " A JOB_SUCCESS 0 local - 1\n",
                                        " B SUBMIT_FAILURE - far_away - 2\n",
                                        " B JOB_TERMINATED 9.2 far_away - 3\n",
                                        " B JOB_FAILURE -9 far_away - 3\n",
                                        " INTERNAL *** DAGMAN_FINISHED 1 ***\n",
                                        " A SUBMIT 8.0 local - 4\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_contains(read_file(scratch, "js"), lines[i]);
}

static bool note_ad(struct classad *ad, void *context)
{
    buffer_printf(
        context, "%s %s %lld;", classad_get_string(ad, ATTR("Type"), ""),
        classad_get_string(ad, ATTR("Node"), "-"),
        (long long)classad_get_int(ad, ATTR("NodeStatus"), classad_get_int(ad, ATTR("DagStatus"), 0)));
    if (classad_get_int(ad, ATTR("NodeStatus"), 0) == NODE_FAILED)
        assert_string_equal(classad_get_string(ad, ATTR("StatusDetails"), ""), ODD_FAILURE);
    return true;
}

static void the_status_file_reads_as_ads(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, CHAIN "NODE_STATUS_FILE st\n", "");
    run_to_failure(scratch, 0);
    struct bytes text = bytes_of_text(read_file(scratch, "st"));
    AUTO_BUFFER struct buffer seen = {0};
    struct error err;
    if (!classad_read_all(text, classad_guess_format(text), "st", note_ad, &seen, &err))
        fail_msg("%s", err.text);
    assert_string_equal(seen.data,
                        "DagStatus - 6;NodeStatus A 5;NodeStatus B 6;NodeStatus C 7;StatusEnd - 0;");
}

static void the_status_file_keeps_its_pace(void **state)
{
    struct scratch *scratch = *state;
    scratch->settings.verbosity = 0;
    load(scratch, CHAIN "NODE_STATUS_FILE st 3600\n", "");
    struct reports *reports = begin(scratch, 0);
    assert_int_equal(reports_flush(reports), -1);
    set_state(scratch, reports, 0, NODE_DONE);
    assert_true(reports_flush(reports) >= 0);
    assert_contains(read_file(scratch, "st"), "NodesDone = 0;");
    reports_finish(reports, 0, false);
    assert_contains(read_file(scratch, "st"), "NodesDone = 1;");
    assert_contains(scratch->text.data, "DagStatus = 3; /* \"STATUS_SUBMITTED (held)\" */");
    assert_int_equal(access("metrics", F_OK), -1);
    assert_int_equal(access("out", F_OK), -1);
}

static void expect_metrics(const char *expected)
{
    json_t *metrics = json_load_file("metrics", 0, NULL), *wanted = json_loads(expected, 0, NULL),
           *value = NULL;
    assert_non_null(wanted);
    const char *name = NULL;
    json_object_foreach (wanted, name, value) {
        if (!json_equal(json_object_get(metrics, name), value))
            fail_msg("wrong %s", name);
    }
    json_decref(metrics);
    json_decref(wanted);
}

static void metrics_have_two_versions(void **state)
{
    struct scratch *scratch = *state;
    const char *dag =
        CHAIN "SUBDAG EXTERNAL D d.dag\nJOB E s\nJOB G s DONE\nSERVICE S s\nPARENT A B CHILD D E\n";
    load(scratch, dag, "DAGMAN_REPORT_GRAPH_METRICS = true");
    run_to_failure(scratch, 3);
    expect_metrics(
        "{\"metrics_version\":2, \"dagman_id\":\"7\", \"rescue_dag_number\":3, \"exitcode\":1,"
        "\"nodes\":5, \"nodes_failed\":1, \"nodes_succeeded\":2, \"dag_nodes\":1, \"service_nodes\":1,"
        "\"total_nodes\":7, \"total_nodes_run\":3, \"DagStatus\":2, \"graph_height\":2,"
        "\"graph_width\":3, \"graph_num_edges\":6, \"graph_num_vertices\":6}");
    load(scratch, dag, "DAGMAN_METRICS_FILE_VERSION = 1");
    run_to_failure(scratch, 0);
    expect_metrics("{\"jobs\":5, \"jobs_failed\":1, \"dag_jobs\":1, \"total_jobs\":6, \"total_jobs_run\":3}");
}

static void drawings_follow_their_options(void **state)
{
    struct scratch *scratch = *state;
    write_file("head", "rankdir=LR;\n");
    write_file("d.0", "kept");
    load(scratch,
         CHAIN "JOB x\\ s\nJOB y s\nPARENT A B CHILD x\\ y\nDOT d UPDATE DONT-OVERWRITE INCLUDE head\n", "");
    run_to_failure(scratch, 0);
    assert_string_equal(read_file(scratch, "d.0"), "kept");
    assert_contains(read_file(scratch, "d.1"), "label=\"B (I)\"");
    const char *last = read_file(scratch, "d.2");
    assert_contains(last, "rankdir=LR;\n");
    assert_contains(last, "fillcolor=salmon label=\"B (E)\"");
    assert_contains(last, "\"A\" -> \"B\";");
    assert_contains(last, "\"join 2\" -> \"x\\\\\"");
}

static void a_file_that_cannot_be_written_is_warned_of(void **state)
{
    struct scratch *scratch = *state;
    load(scratch, CHAIN "NODE_STATUS_FILE no/st\nJOBSTATE_LOG no/js\nDOT no/d\n", "");
    run_to_failure(scratch, 0);
    assert_contains(read_file(scratch, "out"), "Warning: cannot write 'no/st'");
    assert_contains(scratch->text.data, "Warning: cannot write 'no/js'");
    assert_contains(scratch->text.data, "Warning: cannot write 'no/d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_narrative_tells_the_cause),
        SCRATCH_TEST(jobstate_has_tags_and_numbers_tries_across_runs),
        SCRATCH_TEST(the_status_file_reads_as_ads),
        SCRATCH_TEST(the_status_file_keeps_its_pace),
        SCRATCH_TEST(metrics_have_two_versions),
        SCRATCH_TEST(drawings_follow_their_options),
        SCRATCH_TEST(a_file_that_cannot_be_written_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
