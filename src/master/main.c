/* kuntur-master. Unless it is to stay in the foreground, it forks, and the parent reports how the start went.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/text.h"
#include "master/anchor.h"
#include "master/master.h"
#include "master/warden.h"
#include "net/role.h"

#define ANCHOR_OPTION "-anchor"

enum {
    MAX_OUTCOME_BYTES = 1 << 20
};

struct arguments {
    bool is_restart, in_foreground, is_anchor;
    const char *pid_file, *anchor_file;
};

/* Nothing of the caller's may reach a daemon or a job, and nothing of ours may land on a standard stream. */
static void start_clean(bool is_restart)
{
    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
        fd = open(NULL_FILE, O_RDWR);
    if (!is_restart)
        (void)unsetenv(WARDEN_VARIABLE);
    if (!account_can_switch())
        (void)dup3(STDIN_FILENO, WARDEN_FD, O_CLOEXEC); /* keeps the number free */
    descriptors_close_from(WARDEN_FD + 1);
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

static int fail(const struct error *err)
{
    (void)fprintf(stderr, "ERROR: %s\n", err->text);
    return EXIT_FAILURE;
}

static bool write_pid(const char *path, pid_t pid, struct error *err)
{
    AUTO_FREE char *text = xasprintf("%d\n", pid);
    return !path || file_replace(path, bytes_of_text(text), 0644, err);
}

/* A child that nobody could find again is stopped. */
static int record_child(const char *pid_file, pid_t child)
{
    struct error err;
    if (write_pid(pid_file, child, &err))
        return EXIT_SUCCESS;
    (void)kill(child, SIGUSR1);
    return fail(&err);
}

static int run_in_background(struct master_options options, const char *pid_file)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        perror("ERROR: cannot start the master");
        return EXIT_FAILURE;
    }
    (void)close(ends[child ? 1 : 0]);
    if (child)
        return report_outcome(ends[0]) ?: record_child(pid_file, child);
    (void)setsid();
    options.outcome_fd = ends[1];
    return master_run(options);
}

static int leave_anchor(const char *pid_file)
{
    anchor_take_name();
    pid_t child = fork();
    if (child < 0) {
        perror("ERROR: cannot start the anchor");
        return EXIT_FAILURE;
    }
    if (child)
        return record_child(pid_file, child);
    return pause();
}

static bool read_arguments(int argc, char **argv, struct arguments *arguments)
{
    for (int i = 1; i < argc; i++) {
        if (text_equal(argv[i], MASTER_RESTART_OPTION))
            arguments->is_restart = true;
        else if (text_equal(argv[i], MASTER_FOREGROUND_OPTION))
            arguments->in_foreground = true;
        else if (text_equal(argv[i], ANCHOR_OPTION))
            arguments->is_anchor = true;
        else if (text_equal(argv[i], MASTER_PID_FILE_OPTION) && i + 1 < argc)
            arguments->pid_file = argv[++i];
        else if (text_equal(argv[i], MASTER_JOBS_BESIDE_OPTION) && i + 1 < argc)
            arguments->anchor_file = argv[++i];
        else
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    struct error err;
    if (!read_arguments(argc, argv, &arguments)) {
        (void)fputs("kuntur-master is started by 'kuntur master': see 'kuntur master -help'.\n", stderr);
        return EXIT_FAILURE;
    }
    start_clean(arguments.is_restart);
    if (arguments.is_anchor)
        return leave_anchor(arguments.pid_file);
    struct master_options options = {.outcome_fd = -1, .is_restart = arguments.is_restart};
    if (arguments.anchor_file && !(options.anchor = anchor_find(arguments.anchor_file, &err)))
        return fail(&err);
    if (!arguments.in_foreground && !arguments.is_restart)
        return run_in_background(options, arguments.pid_file);
    return write_pid(arguments.pid_file, getpid(), &err) ? master_run(options) : fail(&err);
}
