/* orphans.c: sweeps /proc until a sweep finds nothing. */
#include "keeper/orphans.h"

#include <signal.h>
#include <unistd.h>

#include "base/map.h"
#include "keeper/procfs.h"
#include "keeper_protocol/orders.h"

enum {
    MAX_SWEEPS = 500,
    PAUSE_US = 10000
};

struct hunt {
    char *variable;
    struct intmap sessions; /* a set */
};

static bool is_quarry(struct hunt *hunt, const struct process *process)
{
    return intmap_get(&hunt->sessions, (uint64_t)process->session) ||
           procfs_has_variable(process->pid, hunt->variable);
}

/* Everything is found before anything is killed, since a dead parent no longer leads to its children. Returns
 * whether anything was found. */
static bool sweep(struct hunt *hunt)
{
    struct pids all = {0}, doomed = {0};
    struct process process;
    procfs_list_all(&all);
    VEC_FOREACH (pid, &all)
        if (*pid != getpid() && kill(*pid, 0) == 0 && procfs_read(*pid, &process) && !process.is_zombie &&
            is_quarry(hunt, &process))
            VEC_PUSH(&doomed, *pid);

    struct intmap seen = {0};
    for (size_t i = 0; i < doomed.count; i++) {
        pid_t pid = doomed.items[i];
        if (intmap_put(&seen, (uint64_t)pid, hunt) || !procfs_read(pid, &process))
            continue;
        if (process.session > 0 && process.session != getsid(0))
            intmap_put(&hunt->sessions, (uint64_t)process.session, hunt);
        procfs_list_children(pid, &doomed);
    }
    VEC_FOREACH (pid, &doomed)
        (void)kill(*pid, SIGKILL);

    bool found = doomed.count > 0;
    intmap_release(&seen);
    VEC_RELEASE(&all);
    VEC_RELEASE(&doomed);
    return found;
}

void orphans_kill(const char *sandbox, pid_t session)
{
    struct hunt hunt = {.variable = xasprintf(SCRATCH_VARIABLE "=%s", sandbox)};
    if (session > 0)
        intmap_put(&hunt.sessions, (uint64_t)session, &hunt);
    for (int i = 0; i < MAX_SWEEPS && sweep(&hunt); i++)
        (void)usleep(PAUSE_US);
    intmap_release(&hunt.sessions);
    free(hunt.variable);
}
