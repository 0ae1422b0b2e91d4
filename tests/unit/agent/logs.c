/* logs.c: a real agent writing event logs. */
#include <errno.h>

#include "unit/agent/rig.h"

#define A "000 (001.000.000) submitted\n...\n"
#define B "001 (001.000.000) executing\n...\n"
#define C "005 (001.000.000) terminated\n\t(1) Normal\n...\n"
#define OTHER "000 (002.000.000) from another writer\n...\n"

struct rig {
    char *folder;
    struct agent agent;
};

static int set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    rig->folder = agents_folder_enter();
    rig->agent = agent_start();
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct rig *rig = *state;
    agent_stop(&rig->agent);
    agents_folder_leave(rig->folder);
    return 0;
}

static void send_events(struct rig *rig, uint64_t log, const char *name, uint64_t last, const char *events,
                        bool replay, int64_t offset)
{
    AUTO_FREE char *path = path_join(rig->folder, name);
    line_send(&rig->agent.line,
              MSG(log_append, log, path, last, .events = {events, strlen(events)}, replay, offset), -1);
}

static void append(struct rig *rig, uint64_t log, const char *name, uint64_t last, const char *events)
{
    send_events(rig, log, name, last, events, false, 0);
}

static const struct message *await(struct rig *rig, enum message_type type)
{
    const struct message *message;
    while ((message = line_receive(&rig->agent.line))->type != type)
        assert_int_not_equal(message->type, MSG_LOG_FAILED);
    return message;
}

static void await_written(struct rig *rig, uint64_t last)
{
    while (await(rig, MSG_LOG_WRITTEN)->log_written.last != last)
        continue;
}

static void events_are_written_in_order_and_then_synced(void **state)
{
    AUTO_BUFFER struct buffer all = {0};
    for (uint64_t i = 1; i <= 2000; i++) {
        AUTO_FREE char *event = xasprintf("000 (%llu)\n...\n", (unsigned long long)i);
        append(*state, 7, "log", i, event);
        buffer_add_text(&all, event);
    }
    await_written(*state, 2000);
    assert_file("log", all.data);

    const struct msg_log_synced *synced;
    while ((synced = &await(*state, MSG_LOG_SYNCED)->log_synced)->last != 2000)
        continue;
    assert_int_equal(synced->log, 7);
    assert_int_equal(synced->offset, all.size);
    sh("[ $(stat -c %a log) = 644 ]");
}

static void a_deleted_or_replaced_log_is_found_by_name(void **state)
{
    append(*state, 1, "log", 1, A);
    await_written(*state, 1);
    sh("rm log");
    append(*state, 1, "log", 2, B);
    await_written(*state, 2);
    sh("mv log old; printf '" OTHER "' >log");
    append(*state, 1, "log", 3, C);
    await_written(*state, 3);
    assert_file("old", B);
    assert_file("log", OTHER C);
    sh("rm log");
    while (await(*state, MSG_LOG_SYNCED)->log_synced.last != 3)
        continue;
}

static void the_null_device_is_a_log(void **state)
{
    send_events(*state, 1, "/dev/null", 1, A, true, 4000);
    assert_int_equal(await(*state, MSG_LOG_SYNCED)->log_synced.last, 1);
}

static void a_failed_log_drops_events_until_a_replay(void **state)
{
    append(*state, 1, "missing/log", 1, A);
    const struct msg_log_failed *failed = &await(*state, MSG_LOG_FAILED)->log_failed;
    assert_int_equal(failed->os_errno, ENOENT);
    assert_contains(failed->text, "missing/log");

    sh("mkdir missing");
    append(*state, 1, "missing/log", 2, B);
    send_events(*state, 1, "missing/log", 2, A B, true, 0);
    append(*state, 1, "missing/log", 3, C);
    await_written(*state, 3);
    assert_file("missing/log", A B C);
}

static void a_pipe_without_a_reader_is_a_failure(void **state)
{
    sh("mkfifo pipe");
    append(*state, 1, "pipe", 1, A);
    assert_int_equal(await(*state, MSG_LOG_FAILED)->log_failed.os_errno, ENXIO);
}

static void check_replay(struct rig *rig, const char *before, size_t size, int64_t offset, const char *events,
                         const char *after)
{
    AUTO_FD int fd = open("log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_true(fd_write_all(fd, before, size));
    send_events(rig, 1, "log", 1, events, true, offset);
    await_written(rig, 1);
    assert_file("log", after);
}

static void a_replay_completes_a_log_cut_at_any_byte(void **state)
{
    const char whole[] = OTHER A B A C;
    for (size_t size = strlen(OTHER); size < sizeof whole; size++) {
        check_replay(*state, whole, size, 0, A B A C, whole);
        check_replay(*state, whole, size, strlen(OTHER), A B A C, whole);
    }
}

static void a_replay_copes_with_other_writers_and_replaced_logs(void **state)
{
    const struct {
        const char *before;
        int64_t offset;
        const char *events, *after;
    } cases[] = {
        {A OTHER B OTHER, 0, A B C, A OTHER B OTHER C},
        {OTHER B, strlen(OTHER B), B C, OTHER B B C},
        {OTHER B, 0, A B, OTHER B A B},
        {"junk" A, 0, A B, "junk" A B},
        {"junk", 0, A, "junk\n...\n" A},
        {A "junk\n", 0, A B, A "junk\n...\n" B},
        {"", 5000, A B, A B},
        {OTHER A, 5000, A B, OTHER A B},
        {OTHER A B, strlen(OTHER) + 9, A B C, OTHER A B C},
        {A B, strlen(A), A B C, A B C},
        {B, 5000, A B C, B C},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_replay(*state, cases[i].before, strlen(cases[i].before), cases[i].offset, cases[i].events,
                     cases[i].after);
}

static void a_replay_finds_events_anywhere_in_a_long_log(void **state)
{
    AUTO_BUFFER struct buffer log = {0};
    AUTO_BUFFER struct buffer events = {0};
    for (int i = 0; i < 20000; i++) {
        buffer_printf(&log, OTHER "001 (%d)\n...\n", i);
        buffer_printf(&events, "001 (%d)\n...\n", i);
    }
    size_t size = log.size;
    buffer_add_text(&log, C);
    buffer_add_text(&events, C);
    check_replay(*state, log.data, size, 0, events.data, log.data);
}

static void many_logs_need_few_threads_and_descriptors(void **state)
{
    struct rig *rig = *state;
    enum {
        LOGS = 2000
    };
    for (uint64_t i = 1; i <= LOGS; i++) {
        AUTO_FREE char *name = xasprintf("job.%llu.log", (unsigned long long)i);
        append(rig, i, name, i, A);
    }
    for (int i = 0; i < LOGS; i++)
        (void)await(rig, MSG_LOG_SYNCED);
    AUTO_FREE char *script = xasprintf("[ $(cat job.*.log | grep -c '^000') = %d ]; cd /proc/%d\n"
                                       "[ $(ls fd | wc -l) -lt 20 ]; [ $(ls task | wc -l) -lt 70 ]",
                                       LOGS, rig->agent.pid);
    sh(script);
}

static void hung_logs_delay_no_others(void **state)
{
    enum {
        HUNG = 100
    };
    int holds[HUNG];
    for (uint64_t i = 0; i < HUNG; i++) {
        AUTO_FREE char *name = xasprintf("run%llu/log", (unsigned long long)i);
        AUTO_FREE char *script = xasprintf("mkdir $(dirname %s); touch %s", name, name);
        sh(script);
        holds[i] = hang_file(name);
        append(*state, 10 + i, name, 1 + i, A);
    }
    append(*state, 1, "healthy", 500, B);
    assert_int_equal(await(*state, MSG_LOG_WRITTEN)->log_written.log, 1);
    assert_int_equal(await(*state, MSG_LOG_SYNCED)->log_synced.log, 1);

    for (int i = 0; i < HUNG; i++)
        fd_release(&holds[i]);
    for (int i = 0; i < HUNG; i++)
        (void)await(*state, MSG_LOG_WRITTEN);
    assert_file("run99/log", A);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(events_are_written_in_order_and_then_synced),
        TEST(a_deleted_or_replaced_log_is_found_by_name),
        TEST(the_null_device_is_a_log),
        TEST(a_failed_log_drops_events_until_a_replay),
        TEST(a_pipe_without_a_reader_is_a_failure),
        TEST(a_replay_completes_a_log_cut_at_any_byte),
        TEST(a_replay_copes_with_other_writers_and_replaced_logs),
        TEST(a_replay_finds_events_anywhere_in_a_long_log),
        TEST(many_logs_need_few_threads_and_descriptors),
        TEST(hung_logs_delay_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
