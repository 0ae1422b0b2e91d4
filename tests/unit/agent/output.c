/* output.c: two real agents bringing output home. */
#include <errno.h>
#include <sys/resource.h>

#include "unit/agent/two_agents.h"

static void new_and_changed_files_come_back(void **state)
{
    struct rig *rig = *state;
    sh("mkdir iwd/in; cd iwd/in; for f in same rewritten chmodded moved swapped; do echo old >$f; done\n"
       "echo events >../log");
    set_text(rig, "TransferInput", "in/");
    set_text(rig, "UserLog", "log");
    set_text(rig, "Out", "logs/out");
    set_text(rig, "Err", "logs/out");
    assert_moved(move_input(rig));
    AUTO_FD int fd = open("box/rewritten", O_WRONLY | O_CLOEXEC);
    assert_true(fd_write_all(fd, "new", 3));
    sh("rm -r iwd/in; cd box; chmod +x chmodded; mv moved swapped; echo changed >>job; echo junk >log\n"
       "mkdir sub .ktmp; touch sub/lost .job.ad .hidden 'né w\nline'; echo said >_condor_stdout\n"
       "echo made >program; chmod 4750 program; ln -s program link; ln -s nowhere dangling; ln -s sub dir\n"
       "mkfifo pipe");
    assert_moved(move_output(rig));
    assert_tree("iwd", ".hidden job link log logs logs/out né w\nline program rewritten swapped ");
    assert_file("iwd/rewritten", "new\n");
    assert_file("iwd/job", "program\n");
    assert_file("iwd/log", "events\n");
    assert_file("iwd/logs/out", "said\n");
    sh("[ ! -L iwd/link ]; [ $(stat -c %a iwd/program) = 750 ]");
    await_asks(rig, TRANSFER_STEP_PUBLISHED, 1);
}

static void a_list_picks_and_remaps_rename(void **state)
{
    sh("cd box; mkdir -p plots/small tables deep moved/in hollow\n"
       "for f in summary plots/small/a plots/b tables/t deep/flat moved/in/m junk 'a=b;c'; do echo $f >$f; "
       "done");
    set_text(*state, "TransferOutput", "summary, plots, tables/, deep/flat, moved, hollow, a=b;c");
    set_text(*state, "TransferOutputRemaps",
             "summary = new/dir/s; moved=../elsewhere ; plots/b=B; a\\=b\\;c = abc; flat=/dev/null; junk=j");
    assert_moved(move_output(*state));
    assert_tree("iwd", "B abc hollow job new new/dir new/dir/s plots plots/small plots/small/a t ");
    assert_file("elsewhere/in/m", "moved/in/m\n");
}

static void relative_paths_can_be_preserved(void **state)
{
    sh("mkdir -p box/report/final; touch box/report/final/all box/report/draft");
    set_text(*state, "TransferOutput", "report/final/all");
    set(*state, "PreserveRelativePaths", "true");
    assert_moved(move_output(*state));
    assert_tree("iwd", "job report report/final report/final/all ");
}

static void nothing_to_send_needs_no_access_point(void **state)
{
    struct rig *rig = *state;
    sh("touch box/made");
    begin_move(rig, (struct msg_move_files){.output = true, .purpose = PURPOSE_STREAM});
    assert_moved(end_move(rig));
    set_text(rig, "TransferOutput", "");
    assert_moved(move_output(rig));
    assert_int_equal(rig->connections, 0);
}

static void on_success_returns_only_the_streams_of_a_failed_job(void **state)
{
    sh("touch box/made box/_condor_stderr");
    set_text(*state, "Err", "err");
    set_text(*state, "WhenToTransferOutput", "ON_SUCCESS");
    set_text(*state, "TransferOutput", "made, missing");
    begin_move(*state, (struct msg_move_files){.output = true, .job_failed = true});
    assert_moved(end_move(*state));
    assert_tree("iwd", "err job ");
}

static void the_rest_comes_back_despite_trouble(void **state)
{
    sh("cd box; echo cause >_condor_stderr; touch last");
    set_text(*state, "Err", "err");
    set_text(*state, "TransferOutput", "promised, last");
    assert_held(move_output(*state), 12, ENOENT, "at execution point node7: cannot read");
    assert_tree("iwd", "err job last ");

    sh("cd iwd; rm err last; mkdir closed folder; echo mine >precious; chmod 555 closed precious\n"
       "head -c 300000 /dev/zero >../box/promised");
    const struct {
        const char *remap;
        int subcode;
        const char *reason;
    } cases[] = {
        {"promised=closed/x", EACCES, "iwd/closed/x': Permission denied"},
        {"promised=closed/new/x", EACCES, "at access point: cannot write"},
        {"promised=folder", EISDIR, "iwd/folder"},
        {"promised=job/x", ENOTDIR, "iwd/job/x"},
        {"promised=precious", EACCES, "iwd/precious"},
        {"promised=/dev/full", ENOSPC, "/dev/full"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_text(*state, "TransferOutputRemaps", cases[i].remap);
        assert_held(move_output(*state), 12, cases[i].subcode, cases[i].reason);
        assert_tree("iwd", "closed err folder job last precious ");
        sh("rm iwd/err iwd/last");
    }
    assert_file("iwd/precious", "mine\n");
}

static void a_deleted_job_directory_is_not_made_again(void **state)
{
    sh("rm -r iwd; touch box/made");
    assert_held(move_output(*state), 12, ENOENT, "iwd/made");
}

static void a_file_that_does_not_fit_leaves_the_old_one(void **state)
{
    struct rig *rig = *state;
    sh("echo old >iwd/big; head -c 3000000 /dev/zero >box/big; ln box/big second_name; touch box/small");
    set(rig, "MaxTransferOutputMB", "2");
    assert_held(move_output(rig), 33, 0, "max_transfer_output_mb");
    set(rig, "MaxTransferOutputMB", "-1");
    assert_int_equal(prlimit(rig->access.pid, RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}, NULL), 0);
    assert_held(move_output(rig), 12, EFBIG, "iwd/big");
    assert_file("iwd/big", "old\n");
    assert_tree("iwd", "big job small ");
}

static void what_the_user_prepared_is_respected(void **state)
{
    sh("mkdir far iwd/sealed iwd/sub; cd iwd; ln -s ../far/out out; ln -s ../far dir; ln -s /dev/null quiet\n"
       "ln -s sub/target near; echo 'much longer' | tee sealed/a >sealed/b; chmod 555 sealed\n"
       "cd ../box; mkdir dir loose; echo said >_condor_stdout; for f in dir/x quiet a b loose/near; do\n"
       "echo $f >$f; done");
    set_text(*state, "Out", "out");
    set_text(*state, "TransferOutput", "dir, quiet, a, b, loose/");
    set_text(*state, "TransferOutputRemaps", "a=sealed/a; b=sealed/b");
    assert_moved(move_output(*state));
    sh("cd iwd; for f in out dir quiet near; do [ -L $f ]; done");
    assert_file("far/out", "said\n");
    assert_file("far/x", "dir/x\n");
    assert_file("iwd/sub/target", "loose/near\n");
    assert_file("iwd/sealed/a", "a\n");
    assert_file("iwd/sealed/b", "b\n");
}

static void a_repeated_transfer_is_harmless(void **state)
{
    sh("mkdir box/d; cd box/d; head -c 9000000 /dev/urandom >big; split -b 90000 big; chmod 444 big");
    set_text(*state, "TransferOutput", "d");
    for (int i = 0; i < 3; i++) {
        assert_moved(move_output(*state));
        sh("diff -r box/d iwd/d");
    }
}

static void local_output_is_linked_rather_than_copied(void **state)
{
    sh("head -c 100000 /dev/urandom | tee box/a >box/b; mkdir iwd/shared; chmod g+s iwd/shared");
    set_text(*state, "TransferOutputRemaps", "b = shared/b");
    assert_moved(move_output(*state));
    sh("[ box/a -ef iwd/a ]; [ ! box/b -ef iwd/shared/b ]; cmp box/b iwd/shared/b");
}

static void nothing_changes_unless_publishing_is_allowed(void **state)
{
    struct rig *rig = *state;
    sh("echo old >iwd/a; mkdir box/d; echo new | tee box/a >box/d/b");
    set_text(rig, "TransferOutput", "a, d, missing");
    for (int step = TRANSFER_STEP_PLAN; step <= TRANSFER_STEP_PUBLISH; step++) {
        rig->refused_step = step;
        const struct msg_files_moved *moved = move_output(rig);
        assert_int_equal(moved->outcome, OUTCOME_EVICTED);
        assert_false(moved->unreachable);
        assert_tree("iwd", "a job ");
        assert_file("iwd/a", "old\n");
    }
    assert_int_equal(rig->asks[TRANSFER_STEP_PUBLISHED], 0);
}

static void staged_files_do_not_outlast_a_crash(void **state)
{
    struct rig *rig = *state;
    sh("echo small >box/a; head -c 100000 /dev/urandom >box/b");
    rig->unanswered_step = TRANSFER_STEP_PUBLISH;
    for (int round = 1; round <= 2; round++) {
        begin_move(rig, (struct msg_move_files){.output = true});
        await_asks(rig, TRANSFER_STEP_PUBLISH, round);
        sh("[ $(ls -A iwd | grep -c '^.kuntur') = 2 ]");
        access_point_stop(rig, round == 1 ? agent_stop : agent_kill);
        assert_true(end_move(rig)->unreachable);
        if (round == 1)
            assert_tree("iwd", "job ");
        access_point_start(rig);
    }
    rig->unanswered_step = -1;
    assert_moved(move_output(rig));
    assert_tree("iwd", "a b job ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH_CHANNELS(new_and_changed_files_come_back),
        ON_BOTH_CHANNELS(a_list_picks_and_remaps_rename),
        ON_BOTH_CHANNELS(relative_paths_can_be_preserved),
        ON_BOTH_CHANNELS(nothing_to_send_needs_no_access_point),
        ON_BOTH_CHANNELS(on_success_returns_only_the_streams_of_a_failed_job),
        ON_BOTH_CHANNELS(the_rest_comes_back_despite_trouble),
        ON_BOTH_CHANNELS(a_deleted_job_directory_is_not_made_again),
        ON_BOTH_CHANNELS(a_file_that_does_not_fit_leaves_the_old_one),
        ON_BOTH_CHANNELS(what_the_user_prepared_is_respected),
        ON_BOTH_CHANNELS(a_repeated_transfer_is_harmless),
        cmocka_unit_test_setup_teardown(local_output_is_linked_rather_than_copied, set_up_local, tear_down),
        ON_BOTH_CHANNELS(nothing_changes_unless_publishing_is_allowed),
        ON_BOTH_CHANNELS(staged_files_do_not_outlast_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
