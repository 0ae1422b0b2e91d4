#include "cli/host/daemons.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/command.h"
#include "client/client.h"
#include "net/role.h"

struct classad *host_daemons(const struct config *config, const char *address, struct error *err)
{
    AUTO_CHANNEL struct channel *channel = channel_open(config, address, ROLE_MASTER, err);
    const struct message *answer = channel ? client_call(channel, MSG(who), MSG_DAEMONS, err) : NULL;
    if (!channel && !address && err->kind == ERROR_UNAVAILABLE)
        error_set(err, err->kind, "no pool is running on this host (%s); start it with 'kuntur up'",
                  err->text);
    return answer ? classad_ref(answer->daemons.ad) : NULL;
}

int host_start_master(void)
{
    struct error err;
    char *name = (char *)role_names(ROLE_MASTER)->program;
    AUTO_FREE char *path = path_beside_program(name);
    pid_t pid;
    int status;
    errno = posix_spawn(&pid, path, NULL, NULL, (char *[]){name, NULL}, environ);
    if (!errno && waitpid(pid, &status, 0) == pid)
        return status != 0;
    error_from_errno(&err, "cannot run '%s'", path);
    return command_fail(&err);
}
