/* What a process passes on to others: descriptors and signals. */
#include "unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/signal_name.h"

enum {
    KEPT = 5,
    TABLE_SIZE = 500
};

static void assert_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_full_table_is_closed(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) {
        int faults = setrlimit(RLIMIT_NOFILE, &(struct rlimit){TABLE_SIZE, TABLE_SIZE}) < 0;
        while (dup(STDERR_FILENO) >= 0)
            continue;
        descriptors_close_from(KEPT + 1);
        for (int fd = STDERR_FILENO; fd < TABLE_SIZE; fd++)
            faults += (fcntl(fd, F_GETFD) >= 0) != (fd <= KEPT);
        _exit(faults > 0);
    }
    assert_succeeds(child);
}

static void only_the_new_program_loses_descriptors(void **state)
{
    (void)state;
    assert_int_equal(dup2(STDERR_FILENO, 40), 40);
    assert_int_equal(dup2(STDERR_FILENO, 41), 41);
    posix_spawn_file_actions_t actions;
    (void)posix_spawn_file_actions_init(&actions);
    descriptors_plan_closing_from(41, &actions);
    char *argv[] = {"/bin/sh", "-c", "test -L /proc/$$/fd/40 && ! test -L /proc/$$/fd/41", NULL};
    pid_t child = 0;
    assert_int_equal(posix_spawn(&child, argv[0], &actions, NULL, argv, environ), 0);
    (void)posix_spawn_file_actions_destroy(&actions);
    assert_succeeds(child);
    assert_int_equal(close(40), 0);
    assert_int_equal(close(41), 0);
}

static void signals_have_names(void **state)
{
    (void)state;
    for (int number = 1; number <= SIGSYS; number++)
        assert_int_equal(signal_named(signal_name(number)), number);
    assert_string_equal(signal_name(SIGTERM), "TERM");
    assert_int_equal(signal_named("sigUsr1"), SIGUSR1);
    assert_int_equal(signal_named("SIG"), 0);
    assert_null(signal_name(-1));
    assert_null(signal_name(SIGRTMIN));
    assert_null(signal_name(NSIG));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_table_is_closed),
        cmocka_unit_test(only_the_new_program_loses_descriptors),
        cmocka_unit_test(signals_have_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
