/* The command lines of condor_submit_dag and condor_dagman, and the settings that they lead to. */
#include "cli/options/dag_options.h"

#include <stdio.h>

#include "base/file.h"
#include "base/words.h"
#include "unit/folder.h"

struct line {
    struct strings words;
    struct dag_options *options;
    struct dag_settings *settings;
    struct error err;
};

static void line_release(struct line *line)
{
    dag_settings_free(line->settings);
    dag_options_free(line->options);
    strings_release(&line->words);
}
#define AUTO_LINE __attribute__((cleanup(line_release)))

static struct line read_line(const char *text)
{
    struct line line = {0};
    assert_true(words_parse_quoted(text, &line.words, &line.err));
    __auto_type parse = text_after(text, "condor_dagman") ? dag_options_of_manager : dag_options_of_submitter;
    line.options = parse((int)line.words.count, line.words.items, &line.err);
    return line;
}

static struct line load(const char *text, const char *own_config)
{
    struct line line = read_line(text);
    assert_non_null(line.options);
    assert_true(file_replace("own", bytes_of_text(own_config), 0600, &line.err));
    line.settings = dag_settings_load(line.options, &line.err);
    return line;
}

static void assert_in_folder(const char *path, const char *name)
{
    AUTO_FREE char *folder = getcwd(NULL, 0), *wanted = path_join(folder, name);
    assert_string_equal(path, wanted);
}

static void htcondors_arguments_are_read(void **state)
{
    (void)state;
    AUTO_LINE struct line line = read_line(
        "condor_dagman -p 0 -f -l . -Notification never -Debug 4 -Lockfile x.lock -AutoRescue 0 "
        "-DoRescueFrom 0 "
        "-Dag x -Dag 'y z' -MaxPre 1 -MaxPost 20 -Suppress_notification -DoRecov -Priority -3 -AllowLogError "
        "-CsdVersion '$CondorVersion: 24.0.1 $' -Dagman /usr/bin/condor_dagman -SubmitMethod 1 -Batch-name b "
        "-Update_submit -Import_env -UseDagDir -AllowVersionMismatch -Verbose -DontAlwaysRunPost");
    const struct dag_options *options = line.options;
    assert_non_null(options);
    assert_int_equal(options->files.count, 2);
    assert_string_equal(options->files.items[1], "y z");
    assert_string_equal(options->lock_file, "x.lock");
    assert_string_equal(options->deep.program, "/usr/bin/condor_dagman");
    assert_int_equal(options->priority, -3);
    assert_int_equal(options->verbosity.value, 4);
    assert_int_equal(options->throttles[THROTTLE_POST_SCRIPTS].value, 20);
    assert_false(options->throttles[THROTTLE_NODES].is_given);
    assert_int_equal(options->deep.auto_rescues, CHOICE_NO);
    assert_int_equal(options->deep.suppresses_notification, CHOICE_YES);
    assert_int_equal(options->always_runs_post, CHOICE_NO);
    assert_true(options->recovers && options->deep.uses_dag_dir);
    assert_false(options->deep.forces);
}

static void single_letters_are_the_submitters_own(void **state)
{
    (void)state;
    AUTO_LINE struct line line = read_line("condor_submit_dag -F -v -p 2 -r far -a x=1 a.dag");
    assert_non_null(line.options);
    assert_true(line.options->deep.forces);
    assert_int_equal(line.options->priority, 2);
    assert_string_equal(line.options->access_point, "far");
    assert_string_equal(line.options->appended.items[0], "x=1");
}

static void contradictions_are_refused(void **state)
{
    (void)state;
    const char *const cases[] = {
        "-alwaysrunpost -dontalwaysrunpost",
        "-dont_suppress_notification -suppress_notification",
        "-dorescuefrom 1 -rescuefile x",
        "-load_save x -dorecovery",
        "-maxjobs -1",
        "-batch-name ''",
        "-priority 3000000000",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = xasprintf("condor_submit_dag %s a.dag", cases[i]);
        AUTO_LINE struct line line = read_line(text);
        assert_null(line.options);
        assert_int_equal(line.err.kind, ERROR_INVALID);
    }
}

static void options_override_the_dags_file_and_that_the_host(void **state)
{
    (void)state;
    AUTO_LINE struct line line = load("condor_dagman -dag a.dag -maxpre 3 -dontalwaysrunpost",
                                      "DAGMAN_MAX_PRE_SCRIPTS = 7\nDAGMAN_MAX_POST_SCRIPTS = 8\n"
                                      "DAGMAN_ALWAYS_RUN_POST = true\nDAGMAN_DEFAULT_PRIORITY = -5\n");
    assert_non_null(line.settings);
    assert_int_equal(line.settings->throttles[THROTTLE_PRE_SCRIPTS], 3);
    assert_int_equal(line.settings->throttles[THROTTLE_POST_SCRIPTS], 8);
    assert_int_equal(line.settings->throttles[THROTTLE_HOLD_SCRIPTS], 20);
    assert_int_equal(line.settings->priority, -5);
    assert_false(line.settings->always_runs_post);
    assert_int_equal(line.settings->warnings.count, 0);
}

static void only_the_host_lifts_its_ceilings(void **state)
{
    (void)state;
    const char *command = "condor_dagman -dag a.dag -maxidle 0 -maxpre 50 -maxjobs 9000";
    AUTO_LINE struct line capped = load(command, "DAGMAN_DISABLE_ADMIN_THROTTLE_LIMITING = true\n");
    assert_int_equal(capped.settings->throttles[THROTTLE_IDLE_JOBS], 1000);
    assert_int_equal(capped.settings->throttles[THROTTLE_PRE_SCRIPTS], 20);
    assert_int_equal(capped.settings->throttles[THROTTLE_NODES], 9000);
    assert_int_equal(capped.settings->warnings.count, 2);

    assert_int_equal(setenv("_CONDOR_DAGMAN_DISABLE_ADMIN_THROTTLE_LIMITING", "true", true), 0);
    AUTO_LINE struct line lifted = load(command, "");
    assert_int_equal(unsetenv("_CONDOR_DAGMAN_DISABLE_ADMIN_THROTTLE_LIMITING"), 0);
    assert_int_equal(lifted.settings->throttles[THROTTLE_IDLE_JOBS], 0);
    assert_int_equal(lifted.settings->throttles[THROTTLE_PRE_SCRIPTS], 50);
}

static void files_are_named_after_the_first_dag(void **state)
{
    (void)state;
    const char *own = "DAGMAN_LOG = assigned\n";
    AUTO_LINE struct line manager = load("condor_dagman -dag a.dag -dag a.dag -load_save half", own);
    assert_in_folder(manager.settings->rescue_stem, "a.dag_multi");
    assert_in_folder(manager.settings->nodes_log, "a.dag.nodes.log");
    assert_in_folder(manager.settings->rescue_file, "save_files/half");
    assert_in_folder(manager.settings->debug_log, "assigned");

    AUTO_LINE struct line submitter =
        load("condor_submit_dag -outfile_dir logs -load_save in/half a.dag", own);
    assert_in_folder(submitter.settings->rescue_stem, "a.dag");
    assert_in_folder(submitter.settings->rescue_file, "in/half");
    assert_in_folder(submitter.settings->debug_log, "logs/a.dag.dagman.out");

    AUTO_LINE struct line faulty = load("condor_dagman -dag a.dag", "DAGMAN_DEFAULT_NODE_LOG = @(DAG).log\n");
    assert_null(faulty.settings);
    assert_contains(faulty.err.text, "own, line 1: DAGMAN_DEFAULT_NODE_LOG: @(DAG)");
}

static int enter_folder(void **state)
{
    static const char dag[] = "CONFIG own\nJOB a a.sub\n";
    *state = folder_enter();
    struct error err;
    return setenv("CONDOR_CONFIG", "ONLY_ENV", true) < 0 ||
           !file_replace("a.dag", (struct bytes){dag, sizeof dag - 1}, 0600, &err);
}

static int remove_folder(void **state)
{
    folder_leave(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(htcondors_arguments_are_read),
        cmocka_unit_test(single_letters_are_the_submitters_own),
        cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(options_override_the_dags_file_and_that_the_host),
        cmocka_unit_test(only_the_host_lifts_its_ceilings),
        cmocka_unit_test(files_are_named_after_the_first_dag),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
