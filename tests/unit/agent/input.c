/* input.c: two real agents filling a sandbox. */
#include <errno.h>
#include <sys/resource.h>

#include "unit/agent/two_agents.h"

static void files_arrive_flat_and_directories_whole(void **state)
{
    sh("cd iwd; mkdir -p deep/er whole/sub whole/empty contents/inner\n"
       "echo 1 >deep/er/flat; echo 2 >whole/sub/kept; echo 3 >contents/loose; echo 4 >contents/inner/nested\n"
       "echo 5 >'two wörds'; echo 6 >'contents/new\nline'; ln -s deep/er/flat link; ln -s ../deep/er "
       "whole/via\n"
       ": >empty; mkfifo whole/pipe; echo in >deep/stdin; chmod 400 deep/er/flat; chmod 770 whole/sub");
    set_text(*state, "TransferInput", " deep/er/flat,whole , contents/,two wörds,link,empty,,job,empty");
    set_text(*state, "In", "deep/stdin");
    assert_moved(move_input(*state));
    assert_tree("box",
                "empty flat inner inner/nested job link loose new\nline stdin two wörds whole whole/empty "
                "whole/sub whole/sub/kept whole/via whole/via/flat ");
    assert_file("box/link", "1\n");
    sh("cd box; [ ! -L link ]; [ \"$(stat -c %a job flat whole/sub | xargs)\" = '755 400 770' ]");
}

static void relative_paths_can_be_preserved(void **state)
{
    sh("mkdir -p iwd/a/b iwd/c; echo 1 >iwd/a/b/x; echo 2 >iwd/c/x; echo 3 >up");
    set_text(*state, "TransferInput", "./a//b/x, c/, ../up");
    set(*state, "PreserveRelativePaths", "true");
    set(*state, "TransferExecutable", "false");
    assert_moved(move_input(*state));
    assert_tree("box", "a a/b a/b/x c c/x up ");
}

static void large_and_many_files_arrive_intact_over_one_connection(void **state)
{
    struct rig *rig = *state;
    sh("mkdir iwd/data; cd iwd/data; head -c 20000001 /dev/urandom >big; head -c 3000000 big | split -b "
       "2999\n"
       "split -b 40000 big part");
    set_text(rig, "TransferInput", "data");
    for (int i = 0; i < 2; i++) {
        const struct msg_files_moved *moved = move_input(rig);
        assert_moved(moved);
        assert_int_equal(volumes_bytes(moved->volumes), 2 * 20000001 + 3000000 + strlen("program\n"));
        sh("diff -r iwd/data box/data");
    }
    assert_int_equal(rig->connections, 1);
}

static void nothing_to_fetch_needs_no_access_point(void **state)
{
    struct rig *rig = *state;
    set(rig, "TransferExecutable", "false");
    assert_moved(move_input(rig));
    assert_int_equal(rig->connections, 0);
}

static void bad_input_holds_the_job(void **state)
{
    sh("cd iwd; echo x >secret; chmod 0 secret; mkfifo pipe; mkdir loop dangling clash\n"
       "ln -s . loop/self; ln -s nowhere dangling/link; mkdir clash/job");
    const struct {
        const char *list;
        int subcode;
        const char *reason;
    } cases[] = {
        {"gone", ENOENT, "/iwd/gone': No such file or directory"},
        {"gone", ENOENT, "Transfer input files failure at access point: cannot read"},
        {"a\nb", ENOENT, "/iwd/a?b'"},
        {"secret", EACCES, "secret': Permission denied"},
        {"pipe", 0, "neither a regular file nor a directory"},
        {"loop", ELOOP, "loop/self"},
        {"dangling", ENOENT, "dangling/link"},
        {"job/", ENOTDIR, "job/"},
        {"clash/", EISDIR, "at execution point node7"},
        {"odd://place/x", 0, "no plugin for odd:// URLs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sh("rm -rf box/job");
        set_text(*state, "TransferInput", cases[i].list);
        assert_held(move_input(*state), 13, cases[i].subcode, cases[i].reason);
    }
}

static void input_past_its_limit_holds_the_job(void **state)
{
    sh("head -c 1048576 /dev/zero >iwd/big");
    set_text(*state, "TransferInput", "big");
    set(*state, "MaxTransferInputMB", "3 - 2");
    assert_held(move_input(*state), 32, 0, "limit of 1 MiB");
    set(*state, "TransferExecutable", "false");
    assert_moved(move_input(*state));
}

static void a_bad_disk_is_the_fault_of_the_machine(void **state)
{
    struct rig *rig = *state;
    sh("head -c 3000000 /dev/zero >iwd/big; chmod 555 box");
    set_text(rig, "TransferInput", "big");
    assert_int_equal(move_input(rig)->outcome, OUTCOME_MACHINE_FAULT);

    sh("chmod 755 box");
    assert_int_equal(prlimit(rig->machine.pid, RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}, NULL), 0);
    const struct msg_files_moved *moved = move_input(rig);
    assert_int_equal(moved->outcome, OUTCOME_MACHINE_FAULT);
    assert_contains(moved->reason, "box/big': File too large");
}

static void an_unconfirmed_attempt_gets_nothing(void **state)
{
    struct rig *rig = *state;
    rig->refused_step = TRANSFER_STEP_PLAN;
    const struct msg_files_moved *moved = move_input(rig);
    assert_int_equal(moved->outcome, OUTCOME_EVICTED);
    assert_false(moved->unreachable);
    assert_tree("box", "");
}

static void a_lost_access_point_may_be_tried_again(void **state)
{
    struct rig *rig = *state;
    rig->unanswered_step = TRANSFER_STEP_PLAN;
    begin_move(rig, (struct msg_move_files){0});
    await_asks(rig, TRANSFER_STEP_PLAN, 1);
    access_point_stop(rig, agent_stop);
    assert_true(end_move(rig)->unreachable);

    rig->unanswered_step = -1;
    for (int i = 0; i < 2; i++) {
        access_point_start(rig);
        assert_moved(move_input(rig));
        access_point_stop(rig, agent_kill);
    }
    access_point_start(rig);
}

static void hung_inputs_stall_only_their_jobs_and_can_be_cancelled(void **state)
{
    enum {
        HUNG = 20
    };
    struct rig *rig = *state;
    sh("echo x >iwd/hung");
    AUTO_FD int hold = hang_file("iwd/hung");
    set_text(rig, "TransferInput", "hung");
    for (uint64_t move = 1; move <= HUNG; move++)
        begin_move(rig, (struct msg_move_files){.move = move});
    line_send(&rig->machine.line, MSG(move_cancel, HUNG), -1);
    assert_int_equal(end_move(rig)->move, HUNG);
    await_asks(rig, TRANSFER_STEP_PLAN, HUNG - 1);

    set_text(rig, "TransferInput", "");
    assert_moved(move_input(rig));
    for (uint64_t move = 1; move < HUNG; move++) {
        line_send(&rig->machine.line, MSG(move_cancel, move), -1);
        const struct msg_files_moved *moved = end_move(rig);
        assert_int_equal(moved->move, move);
        assert_int_equal(moved->outcome, OUTCOME_EVICTED);
        assert_false(moved->unreachable);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH_CHANNELS(files_arrive_flat_and_directories_whole),
        ON_BOTH_CHANNELS(relative_paths_can_be_preserved),
        ON_BOTH_CHANNELS(large_and_many_files_arrive_intact_over_one_connection),
        ON_BOTH_CHANNELS(nothing_to_fetch_needs_no_access_point),
        ON_BOTH_CHANNELS(bad_input_holds_the_job),
        ON_BOTH_CHANNELS(input_past_its_limit_holds_the_job),
        ON_BOTH_CHANNELS(a_bad_disk_is_the_fault_of_the_machine),
        ON_BOTH_CHANNELS(an_unconfirmed_attempt_gets_nothing),
        ON_BOTH_CHANNELS(a_lost_access_point_may_be_tried_again),
        ON_BOTH_CHANNELS(hung_inputs_stall_only_their_jobs_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
