/* layout.c: whether a job's files are transferred, and what they are called. */
#include "transfer/layout.h"
#include "unit/unit.h"

static void if_needed_compares_file_system_domains(void **state)
{
    (void)state;
    AUTO_AD struct classad *job = classad_new(NULL);
    assert_true(layout_needs_transfer(job, ""));
    classad_set_string(job, ATTR("FileSystemDomain"), "Lab.example");
    assert_false(layout_needs_transfer(job, "lab.example"));
    assert_true(layout_needs_transfer(job, "other.example"));
    classad_set_string(job, ATTR("ShouldTransferFiles"), "yes");
    assert_true(layout_needs_transfer(job, "lab.example"));
    classad_set_string(job, ATTR("ShouldTransferFiles"), "NO");
    assert_false(layout_needs_transfer(job, "other.example"));
}

static struct classad *job_with_streams(const char *error)
{
    struct classad *job = classad_new(NULL);
    classad_set_string(job, ATTR("Iwd"), "/home/a");
    classad_set_string(job, ATTR("Cmd"), "/opt/bin/tool");
    classad_set_string(job, ATTR("In"), "data/in");
    classad_set_string(job, ATTR("Out"), "logs/out");
    classad_set_string(job, ATTR("Err"), error);
    return job;
}

static void transferred_files_get_sandbox_names(void **state)
{
    (void)state;
    AUTO_AD struct classad *job = job_with_streams("err");
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    assert_string_equal(layout.executable.path, "tool");
    assert_string_equal(layout.input.path, "in");
    assert_string_equal(layout.input.origin, "/home/a/data/in");
    assert_string_equal(layout.output.path, SANDBOX_STDOUT);
    assert_string_equal(layout.error.path, SANDBOX_STDERR);
    assert_false(layout.error_joins_output);
}

static void other_files_keep_their_paths(void **state)
{
    (void)state;
    AUTO_AD struct classad *job = job_with_streams(NULL_FILE);
    AUTO_LAYOUT struct layout shared = layout_of_job(job, false);
    assert_string_equal(shared.output.path, "logs/out");
    assert_null(shared.output.origin);

    classad_set_bool(job, ATTR("TransferExecutable"), false);
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    assert_string_equal(layout.executable.path, "/opt/bin/tool");
    assert_null(layout.executable.origin);
    assert_string_equal(layout.error.path, NULL_FILE);
    assert_null(layout.error.origin);
}

static void one_file_for_both_streams_is_opened_and_sent_once(void **state)
{
    (void)state;
    AUTO_AD struct classad *job = job_with_streams("/home/a/logs/out");
    for (int transfers = 0; transfers <= 1; transfers++) {
        AUTO_LAYOUT struct layout layout = layout_of_job(job, transfers);
        assert_true(layout.error_joins_output);
        assert_string_equal(layout.error.path, layout.output.path);
        assert_null(layout.error.origin);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(if_needed_compares_file_system_domains),
        cmocka_unit_test(transferred_files_get_sandbox_names),
        cmocka_unit_test(other_files_keep_their_paths),
        cmocka_unit_test(one_file_for_both_streams_is_opened_and_sent_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
