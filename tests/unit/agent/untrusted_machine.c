/* untrusted_machine.c: the access point's agent, given what no honest machine would send. */
#include "net/channel.h"
#include "unit/agent/two_agents.h"

static void say(struct channel *channel, const struct message *message)
{
    struct error err;
    assert_true(channel_send(channel, message, &err) && channel_flush(channel, &err));
}

static struct channel *begin_output(struct rig *rig)
{
    struct error err;
    struct channel *channel = channel_open_with_ticket(rig->address, rig->local_socket, TICKET, &err);
    assert_non_null(channel);
    say(channel, MSG(transfer_begin, .output = true, .job = THE_JOB, .attempt = 2));
    return channel;
}

/* Returns whether the access point took it. */
static bool send_one(struct rig *rig, const char *name, bool is_directory, struct error *err)
{
    AUTO_CHANNEL struct channel *channel = begin_output(rig);
    if (is_directory) {
        say(channel, MSG(transfer_directory, name, 0755));
    } else {
        say(channel, MSG(transfer_file, name, 06755, 4));
        say(channel, MSG(transfer_data, {"sent", 4}));
    }
    say(channel, MSG(ok));
    return channel_expect(channel, MSG_OK, err);
}

static void assert_refused(struct rig *rig, const char *name, const char *reason)
{
    struct error err;
    for (int is_directory = 0; is_directory <= 1; is_directory++) {
        assert_false(send_one(rig, name, is_directory, &err));
        assert_contains(err.text, reason);
    }
}

static void names_cannot_leave_the_output_directory(void **state)
{
    struct rig *rig = *state;
    sh("mkdir outside; echo kept >outside/file; ln -s ../outside iwd/door; ln -s ../outside/file iwd/link\n"
       "ln -s ../outside/new iwd/dangling");
    set_text(rig, "TransferOutput", "results/");
    AUTO_FREE char *absolute = path_join(rig->folder, "outside/file");
    const char *const names[] = {
        "../outside/file", "a/../../outside/file", absolute, "", ".", "..", "a//b", "a/"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_refused(rig, names[i], "not a plain relative name");
    assert_refused(rig, "door/file", "leads out");

    struct error err;
    assert_true(send_one(rig, "link", false, &err));
    assert_true(send_one(rig, "dangling", false, &err));
    sh("[ ! -L iwd/link ]; [ $(stat -c %a iwd/link) = 755 ]");
    assert_tree("outside", "file ");
    assert_file("outside/file", "kept\n");
}

static void only_what_the_ad_allows_is_taken(void **state)
{
    struct rig *rig = *state;
    sh("mkdir iwd/sub");
    assert_refused(rig, "sub/x", "not among the job's output");
    assert_refused(rig, "job", "not among the job's output");
    assert_refused(rig, "_condor_stdout", "not among the job's output");

    set_text(rig, "Out", "out");
    set_text(rig, "TransferOutput", "a");
    set_text(rig, "TransferOutputRemaps", "b = ../b");
    assert_refused(rig, "b", "not among the job's output");
    assert_refused(rig, "ab", "not among the job's output");
    assert_refused(rig, "_condor_stdout/x", "not among the job's output");
    assert_tree("iwd", "job sub ");
}

static void names_are_limited(void **state)
{
    AUTO_BUFFER struct buffer name = {0};
    for (int i = 0; i < 64; i++)
        buffer_add_text(&name, "a/");
    buffer_add_text(&name, "a");
    assert_refused(*state, name.data, "the limit is 64 levels");
    buffer_printf(&name, "%2000d", 0);
    assert_refused(*state, name.data, "the limit is 2048 bytes");
}

static void a_broken_series_ends_the_connection_and_leaves_nothing(void **state)
{
    const struct message *const endings[] = {
        MSG(transfer_data, {"too much", 8}),
        MSG(transfer_file, "early", 0644, 0),
        MSG(ok),
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_CHANNEL struct channel *channel = begin_output(*state);
        say(channel, MSG(transfer_file, "whole", 0644, 0));
        say(channel, MSG(transfer_file, "part", 0644, 4));
        say(channel, endings[i]);
        struct error err;
        assert_null(channel_receive(channel, &err));
        assert_tree("iwd", "job ");
    }
}

static void a_descriptor_must_be_a_regular_file(void **state)
{
    AUTO_FD int device = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    AUTO_CHANNEL struct channel *channel = begin_output(*state);
    struct error err;
    assert_true(channel_send_with_fd(channel, MSG(transfer_file, "zeros", 0644, 4096, true), device, &err));
    assert_null(channel_receive(channel, &err));
    assert_tree("iwd", "job ");
}

static void a_second_try_ends_a_first_that_fell_silent(void **state)
{
    AUTO_CHANNEL struct channel *silent = begin_output(*state);
    say(silent, MSG(transfer_file, "part", 0644, 4));
    eventually("ls -A iwd | grep -q '^.kuntur'");

    struct error err;
    assert_false(send_one(*state, "part", false, &err));
    assert_int_equal(err.kind, ERROR_UNAVAILABLE);
    assert_null(channel_receive(silent, &err));
    while (!send_one(*state, "part", false, &err))
        assert_int_equal(err.kind, ERROR_UNAVAILABLE);
    assert_tree("iwd", "job part ");
}

static void a_wrong_ticket_opens_nothing(void **state)
{
    struct rig *rig = *state;
    char ticket[] = TICKET_TEXT;
    ticket[0] ^= 1;
    struct error err;
    AUTO_CHANNEL struct channel *channel = channel_open_with_ticket(
        rig->address, rig->local_socket, (struct bytes){ticket, sizeof ticket}, &err);
    assert_null(channel);
    assert_int_equal(rig->asks[TRANSFER_STEP_PLAN], 0);
}

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        ON_BOTH_CHANNELS(names_cannot_leave_the_output_directory),
        ON_BOTH_CHANNELS(only_what_the_ad_allows_is_taken),
        ON_BOTH_CHANNELS(names_are_limited),
        ON_BOTH_CHANNELS(a_broken_series_ends_the_connection_and_leaves_nothing),
        cmocka_unit_test_setup_teardown(a_descriptor_must_be_a_regular_file, set_up_local, tear_down),
        ON_BOTH_CHANNELS(a_second_try_ends_a_first_that_fell_silent),
        ON_BOTH_CHANNELS(a_wrong_ticket_opens_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
