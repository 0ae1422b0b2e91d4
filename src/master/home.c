#include "master/home.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "master/spawn.h"
#include "master/warden.h"
#include "net/account.h"
#include "net/openssl.h"
#include "net/role.h"

DEFINE_CLEANUP(DIR *, closedir)

/* Root gives away only an empty directory of its own: a setting such as LOG = /var/log must do no harm. */
static void give_if_unused(const char *path, const struct account *account)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    CLEANUP(closedir) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;
    if (!directory || fstat(fd, &status) < 0 || status.st_uid != 0 || status.st_mode & S_ISVTX)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            !text_equal(entry->d_name, "lost+found"))
            return;
    (void)!fchown(fd, account->uid, account->gid);
}

static bool make_for(const char *path, mode_t mode, const struct account *account, struct error *err)
{
    if (!directory_make(path, mode, err))
        return false;
    if (geteuid() == 0)
        give_if_unused(path, account);
    return true;
}

/* A private directory holds what callers trust, so nobody else may own it. */
static bool make_directory(const struct config *config, enum knob_id knob, mode_t mode, bool is_private,
                           const struct account *account, struct error *err)
{
    const char *name = knob_get(knob)->name;
    const char *path = config_string(config, knob);
    struct stat status;
    if (*path != '/')
        return error_set(err, ERROR_INVALID, "%s is '%s', but must be an absolute path", name, path);
    if (!make_for(path, mode, account, err))
        return error_prefix(err, "%s", name);
    if (stat(path, &status) < 0)
        return error_from_errno(err, "%s: cannot examine '%s'", name, path);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "%s is '%s', which is not a directory", name, path);
    if (status.st_uid != account->uid && (is_private || !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return error_set(
            err, ERROR_DENIED,
            "%s is '%s', which does not belong to '%s', the pool's account; choose a directory of "
            "the pool's own, or hand this one over with chown",
            name, path, account->name);
    return true;
}

static bool make_directories(const struct config *config, const struct account *account, struct error *err)
{
    if ((config_is_personal(config) && !make_directory(config, KNOB_LOCAL_DIR, 0700, true, account, err)) ||
        !make_directory(config, KNOB_LOG, 0755, false, account, err) ||
        !make_directory(config, KNOB_RUN, 0755, true, account, err) ||
        !make_directory(config, KNOB_SPOOL, 0755, false, account, err) ||
        (role_is_listed(config, ROLE_EXECUTE) &&
         !make_directory(config, KNOB_EXECUTE, 0755, false, account, err)))
        return false;
    /* If this fails, so does the making of the key, which says why. */
    AUTO_FREE char *key = xstrdup(config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE));
    if (*key == '/' && role_is_listed(config, ROLE_MANAGER))
        (void)make_for(dirname(key), 0700, account, &(struct error){0});
    return true;
}

static bool become(const struct account *account, const char *home, struct error *err)
{
    if (!account_enter_groups(account->name, account->gid, err))
        return false;
    if (setresuid(account->uid, account->uid, account->uid) < 0)
        return error_from_errno(err, "cannot become the user '%s'", account->name);
    (void)setenv("USER", account->name, 1);
    (void)setenv("LOGNAME", account->name, 1);
    (void)setenv("HOME", home, 1);
    return true;
}

/* By renaming, because the old copy may be running. */
static bool copy_program(int from, const char *path, struct error *err)
{
    AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
    AUTO_FD int to = mkostemp(draft, O_CLOEXEC);
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, INT_MAX);
    if (copied == 0 && fchmod(to, 0755) == 0 && rename(draft, path) == 0)
        return true;
    error_from_errno(err, "cannot copy a program to '%s'", path);
    (void)unlink(draft);
    return false;
}

static int is_library(const struct dirent *entry)
{
    return fnmatch("lib*.so.*", entry->d_name, 0) == 0;
}

/* What the daemons run, and the libraries that the tarball keeps beside it. */
static struct strings list_needed(const char *programs)
{
    struct strings names = {0};
    strings_split(&names,
                  "kuntur-probe kuntur-curl kuntur-inside kuntur-launcher condor_chirp condor_gpu_discovery",
                  " ");
    for (size_t role = 0; role < ROLE_COUNT; role++)
        strings_add(&names, role_names((enum role)role)->program);
    strings_add(&names, helper_program(HELPER_AGENT));
    strings_add(&names, helper_program(HELPER_KEEPER));
    AUTO_FREE struct dirent **libraries = NULL;
    for (int left = scandir(programs, &libraries, is_library, NULL); left-- > 0; free(libraries[left]))
        strings_add(&names, libraries[left]->d_name);
    return names;
}

static char *copies_directory(const struct config *config)
{
    return path_join(config_string(config, KNOB_SPOOL), "programs");
}

/* A build under /root is out of the account's reach, so the programs are opened first and copied afterwards.
 */
static bool leave_root(const struct config *config, const struct account *account, char **programs,
                       struct error *err)
{
    AUTO_STRINGS struct strings names = list_needed(*programs);
    AUTO_FREE int *fds = xcalloc(names.count, sizeof *fds);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(*programs, names.items[i]);
        fds[i] = open(path, O_RDONLY | O_CLOEXEC);
    }
    AUTO_FREE char *own = path_join(*programs, role_names(ROLE_MASTER)->program);
    (void)openssl_load(&(struct error){0}); /* while it is in reach; its first use reports a failure */
    bool ok = become(account, config_string(config, KNOB_LOCAL_DIR), err);
    bool must_copy = ok && access(own, X_OK) < 0;
    if (must_copy) {
        free(*programs);
        *programs = copies_directory(config);
        ok = directory_make(*programs, 0755, err);
    }
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *copy = path_join(*programs, names.items[i]);
        ok = ok && (!must_copy || fds[i] < 0 || copy_program(fds[i], copy, err));
        fd_release(&fds[i]);
    }
    return ok;
}

static bool leave_warden_behind(const struct config *config, const struct account *account,
                                const char *programs, struct job_cgroups *cgroups, int outcome_fd,
                                struct error *err)
{
    AUTO_FREE char *copies = copies_directory(config);
    AUTO_FD int directory = open(programs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct helper_site site = {config, *account, programs, copies, directory, &cgroups->for_keepers};
    return helper_site_check(&site, err) && warden_split(&site, cgroups, outcome_fd, err);
}

char *home_settle(const struct config *config, struct job_cgroups *cgroups, int outcome_fd, struct error *err)
{
    bool is_root = geteuid() == 0;
    struct account account = account_of_uid(geteuid());
    AUTO_FREE char *programs = path_beside_program("");
    if ((is_root && !account_of_pool(config, &account, err)) || !make_directories(config, &account, err))
        return NULL;
    bool keeps_root = is_root && !config_is_personal(config);
    pid_t warden = getpid();
    if (cgroups->anchor && !keeps_root) {
        error_set(err, ERROR_DENIED,
                  "only root can put jobs in another service, and not those of a personal pool; "
                  "leave out " MASTER_JOBS_BESIDE_OPTION);
        return NULL;
    }
    if ((!account_can_switch() && !job_cgroups_take(cgroups, config, keeps_root ? 0 : account.uid, err)) ||
        (keeps_root && !leave_warden_behind(config, &account, programs, cgroups, outcome_fd, err)) ||
        (is_root && !leave_root(config, &account, &programs, err)) ||
        (keeps_root && !warden_follow(warden, err)))
        return NULL;
    return TAKE(programs);
}

void home_list_risks(const struct config *config, struct strings *risks)
{
    if (!account_can_switch())
        return;
    if (geteuid() == NOBODY_ID)
        strings_add(risks,
                    "the daemons run as nobody, and so cannot run jobs that have no account here; make "
                    "an account 'kuntur', or name one in CONDOR_IDS");
    VEC_FOREACH (file, config_sources(config))
        if (access(*file, W_OK) == 0)
            VEC_PUSH(
                risks,
                xasprintf("root reads '%s', but the pool's account can change it; give it to root", *file));
    if (role_is_listed(config, ROLE_EXECUTE) && prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 0)
        strings_add(risks, "root may not mount here, so jobs share /tmp and can open every GPU");
}
