/* main.c: kuntur-agent, which the master starts for a daemon. */
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "base/file.h"
#include "base/log.h"
#include "net/account.h"
#include "service/service.h"

static void prepare_process(void)
{
    /* Files keep the permissions that they came with. */
    (void)umask(0);
    /* Both are reported as the failure of one write. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* The threads mostly wait, and an arena each would cost more memory than all else. */
    (void)mallopt(M_ARENA_MAX, 2);
    fd_raise_limit();
    /* Jobs have our account, and must reach neither our descriptors nor our mounts through /proc. */
    if (account_can_switch())
        (void)prctl(PR_SET_DUMPABLE, 0);
}

int main(void)
{
    struct stat st;
    if (fstat(HELPER_FD, &st) < 0 || !S_ISSOCK(st.st_mode)) {
        log_error("kuntur-agent is started by Kuntur's master, and is not meant to be run by hand");
        return EXIT_FAILURE;
    }
    prepare_process();

    struct error err;
    /* The knobs that an agent reads for itself are all the access point's. */
    CLEANUP(config_free) struct config *config = config_load("SCHEDD", &err);
    if (config)
        agent_serve(config, HELPER_FD, &err);
    log_error("the user agent cannot start: %s", err.text);
    return EXIT_FAILURE;
}
