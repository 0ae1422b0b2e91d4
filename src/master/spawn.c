#include "master/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "net/local.h"

const char *helper_program(enum helper_kind kind)
{
    return kind == HELPER_AGENT ? "kuntur-agent" : "kuntur-keeper";
}

static void plan_descriptors(posix_spawn_file_actions_t *actions, int log, int socket, int port)
{
    (void)posix_spawn_file_actions_init(actions);
    (void)posix_spawn_file_actions_addopen(actions, STDIN_FILENO, NULL_FILE, O_RDWR, 0);
    (void)posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDOUT_FILENO);
    (void)posix_spawn_file_actions_adddup2(actions, log >= 0 ? log : STDIN_FILENO, STDERR_FILENO);
    (void)posix_spawn_file_actions_adddup2(actions, socket, SERVICE_MASTER_FD);
    if (port >= 0)
        (void)posix_spawn_file_actions_adddup2(actions, port, SERVICE_PORT_FD);
}

pid_t spawn_program(const struct spawn *spawn, struct error *err)
{
    AUTO_FREE char *path = path_join(spawn->directory, spawn->program);
    AUTO_FREE char *title = xasprintf(PROCESS_TITLE_FORMAT, spawn->program, spawn->run);
    /* Out of the way of the numbers that are filled. Before glibc 2.29, a descriptor that is moved onto
     * itself still closes at the exec. */
    AUTO_FD int port = spawn->port < 0 ? -1 : fcntl(spawn->port, F_DUPFD_CLOEXEC, SERVICE_PORT_FD + 1);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    plan_descriptors(&actions, spawn->log, spawn->socket, port);
    spawn_plan_session(&attributes);
    pid_t pid = 0;
    errno = posix_spawn(&pid, path, &actions, &attributes, (char *[]){title, NULL}, environ);
    bool started = !errno || error_from_errno(err, "cannot run '%s'", path);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return started ? pid : 0;
}

char *process_describe_end(int status)
{
    return WIFSIGNALED(status) ? xasprintf("signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)))
                               : xasprintf("status %d", WEXITSTATUS(status));
}

void helper_note_end(pid_t pid, int status)
{
    AUTO_FREE char *end = process_describe_end(status);
    if (status)
        log_warning("the helper with process id %d ended with %s", pid, end);
}
