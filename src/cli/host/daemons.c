#include "cli/host/daemons.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/command.h"
#include "client/client.h"
#include "net/role.h"

#define UNIT "kuntur.service"

struct classad *host_daemons(const struct config *config, const char *address, struct error *err)
{
    AUTO_CHANNEL struct channel *channel = channel_open(config, address, ROLE_MASTER, err);
    const struct message *answer = channel ? client_call(channel, MSG(who), MSG_DAEMONS, err) : NULL;
    if (!channel && !address && err->kind == ERROR_UNAVAILABLE)
        error_set(err, err->kind, "no pool is running on this host (%s); start it with 'kuntur up'",
                  err->text);
    return answer ? classad_ref(answer->daemons.ad) : NULL;
}

/* A master that we started would live in our login session, with no cgroups, and keep the unit from starting.
 */
static bool is_left_to_systemd(void)
{
    const char *chosen = getenv("CONDOR_CONFIG");
    if (geteuid() != 0 || (chosen && *chosen) || access("/run/systemd/system", F_OK) < 0 ||
        access("/etc/systemd/system/multi-user.target.wants/" UNIT, F_OK) < 0)
        return false;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &(struct error){0});
    return config && !config_is_personal(config);
}

int host_start_master(void)
{
    struct error err;
    char *alone[] = {(char *)role_names(ROLE_MASTER)->program, NULL};
    char *as_unit[] = {"systemctl", "start", UNIT, NULL};
    char **words = is_left_to_systemd() ? as_unit : alone;
    AUTO_FREE char *path = words == alone ? path_beside_program(words[0]) : xstrdup(words[0]);
    pid_t pid;
    int status;
    errno = posix_spawnp(&pid, path, NULL, NULL, words, environ);
    if (!errno && waitpid(pid, &status, 0) == pid)
        return status != 0;
    error_from_errno(&err, "cannot run '%s'", path);
    return command_fail(&err);
}
