#include "master/cgroups.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "cgroup/process.h"
#include "net/role.h"

static struct cgroup_subtree *take(const struct config *config, uid_t owner, pid_t companion, pid_t anchor,
                                   struct error *err)
{
    AUTO_FREE char *base = xstrdup(config_string(config, KNOB_BASE_CGROUP));
    if (!*base) {
        error_set(err, ERROR_INVALID, "BASE_CGROUP is empty");
        return NULL;
    }
    if (geteuid() != 0 && !config_bool(config, KNOB_CREATE_CGROUP_WITHOUT_ROOT)) {
        error_set(err, ERROR_DENIED, "CREATE_CGROUP_WITHOUT_ROOT is false");
        return NULL;
    }
    for (char *c = base; *c; c++)
        if (*c == '/' || (c == base && *c == '.'))
            *c = '_';
    /* The path alone would not tell apart pools in different mount namespaces. */
    struct stat run = {0};
    (void)stat(config_string(config, KNOB_RUN), &run);
    const uint64_t identity[] = {run.st_dev, run.st_ino};
    return cgroup_subtree_take(
        &(struct subtree_wish){base, hash_bytes((const char *)identity, sizeof identity, false), owner,
                               companion, anchor},
        err);
}

bool job_cgroups_take(struct job_cgroups *cgroups, const struct config *config, uid_t owner,
                      struct error *err)
{
    (void)unsetenv(CGROUP_PLACE_VARIABLE);
    if (role_is_listed(config, ROLE_EXECUTE))
        cgroups->subtree = take(config, owner, cgroups->companion, cgroups->anchor, &cgroups->why_not);
    if (cgroups->subtree) {
        AUTO_FREE char *text = cgroup_place_print(cgroup_subtree_place(cgroups->subtree));
        (void)setenv(CGROUP_PLACE_VARIABLE, text, 1);
    }
    return !cgroups->anchor || cgroup_directories_of(cgroups->anchor, &cgroups->for_keepers, err);
}

void job_cgroups_log(const struct job_cgroups *cgroups)
{
    AUTO_PLACE struct cgroup_place place = cgroup_place_parse(getenv(CGROUP_PLACE_VARIABLE) ?: "");
    if (place.version)
        log_info("jobs get cgroups in %s", place.paths[CGROUP_MEMORY]);
    else if (*cgroups->why_not.text)
        log_info("jobs get no cgroups, and are polled: %s", cgroups->why_not.text);
}

void job_cgroups_release(struct job_cgroups *cgroups, bool are_passed_on)
{
    if (cgroups->subtree && !are_passed_on)
        cgroup_subtree_remove(cgroups->subtree);
    cgroup_subtree_free(TAKE(cgroups->subtree));
    strings_release(&cgroups->for_keepers);
}
