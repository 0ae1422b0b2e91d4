/* kuntur-master. Unless it is to stay in the foreground, it forks, and the parent reports how the start went.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "master/master.h"
#include "master/warden.h"
#include "net/role.h"

enum {
    MAX_OUTCOME_BYTES = 1 << 20
};

/* Nothing of the caller's may reach a daemon or a job, and nothing of ours may land on a standard stream. */
static void start_clean(bool is_restart)
{
    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
    if (!is_restart)
        (void)unsetenv(WARDEN_VARIABLE);
    if (!account_can_switch())
        (void)dup3(STDIN_FILENO, WARDEN_FD, O_CLOEXEC); /* keeps the number free */
    closefrom(WARDEN_FD + 1);
}

static int report_outcome(int fd)
{
    AUTO_BUFFER struct buffer outcome = {0};
    struct error err;
    if (!fd_read_all(fd, "the master", MAX_OUTCOME_BYTES, &outcome, &err) || !outcome.size) {
        (void)fputs("ERROR: the master died while starting; see MasterLog in 'condor_config_val LOG'\n",
                    stderr);
        return EXIT_FAILURE;
    }
    (void)fputs(outcome.data + 1, stderr);
    return outcome.data[0];
}

static int run_in_background(void)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        perror("ERROR: cannot start the master");
        return EXIT_FAILURE;
    }
    (void)close(ends[child ? 1 : 0]);
    if (child)
        return report_outcome(ends[0]);
    (void)setsid();
    return master_run((struct master_options){.outcome_fd = ends[1]});
}

int main(int argc, char **argv)
{
    bool is_restart = argc > 1 && text_equal(argv[1], MASTER_RESTART_OPTION);
    start_clean(is_restart);
    if (argc == 1)
        return run_in_background();
    if (argc == 2 && (is_restart || text_equal(argv[1], MASTER_FOREGROUND_OPTION)))
        return master_run((struct master_options){.outcome_fd = -1, .is_restart = is_restart});
    (void)fputs("Usage: kuntur-master [" MASTER_FOREGROUND_OPTION "]\n", stderr);
    return EXIT_FAILURE;
}
