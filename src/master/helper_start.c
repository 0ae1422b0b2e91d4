#include "master/helper_start.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/log.h"
#include "cgroup/process.h"
#include "keeper_protocol/start.h"
#include "master/spawn.h"
#include "net/local.h"
#include "net/wire.h"

struct identity {
    uid_t uid;
    gid_t gid;
    const char *name, *home; /* NULL for a bare number */
};

static bool is_safe_from(const struct stat *file, const struct account *pool)
{
    return file->st_uid != pool->uid && !(file->st_mode & S_IWOTH) &&
           (!(file->st_mode & S_IWGRP) || !account_is_in_group(pool, file->st_gid));
}

bool helper_site_check(const struct helper_site *site, struct error *err)
{
    const char *const names[] = {".", helper_program(HELPER_KEEPER)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat file;
        AUTO_FREE char *path = i ? path_join(site->programs, names[i]) : xstrdup(site->programs);
        if (fstatat(site->programs_fd, names[i], &file, 0) < 0)
            return error_from_errno(err, "cannot examine '%s'", path);
        if (!is_safe_from(&file, &site->pool))
            return error_set(
                err, ERROR_DENIED,
                "root runs Kuntur's programs, but '%s', the pool's account, can change '%s'; give "
                "it to root, or start the master as that account",
                site->pool.name, path);
    }
    return true;
}

/* A number stands in for a name that is unknown here, but never for somebody else's. */
static bool identify(const char *user, struct identity *identity, struct error *err)
{
    const char *colon = strchrnul(user, ':');
    AUTO_FREE char *name = xstrndup(user, (size_t)(colon - user));
    int64_t number = 0;
    bool has_number = *colon && text_to_int(colon + 1, &number) && number >= 0 && number < UINT32_MAX;
    const struct passwd *entry = *name ? getpwnam(name) : NULL;
    if (!entry && !has_number)
        return error_set(err, ERROR_NOT_FOUND, "this host has no account '%s'", name);
    if (!entry && (entry = getpwuid((uid_t)number)) && *name)
        return error_set(err, ERROR_DENIED, "this host has no account '%s', and its number is that of '%s'",
                         name, entry->pw_name);
    *identity = entry ? (struct identity){entry->pw_uid, entry->pw_gid, entry->pw_name, entry->pw_dir}
                      : (struct identity){.uid = (uid_t)number, .gid = NOBODY_ID};
    return true;
}

static bool admit(const struct helper_site *site, const struct identity *identity, const char *user,
                  struct error *err)
{
    if (!identity->uid || !identity->gid)
        return error_set(err, ERROR_DENIED, "nothing is run as '%s', which has root's user or group", user);
    if (identity->uid < config_int(site->config, KNOB_LOWEST_JOB_UID))
        return error_set(err, ERROR_DENIED, "nothing is run as '%s', whose number %u is below LOWEST_JOB_UID",
                         user, identity->uid);
    if (identity->uid == site->pool.uid && !text_equal(site->pool.name, NOBODY))
        return error_set(err, ERROR_DENIED, "nothing is run as '%s', which is the pool's account", user);
    return true;
}

/* Whoever reads a helper's environment must find nothing there that root happened to have. */
static void replace_environment(const struct identity *identity)
{
    static const char *const kept[] = {"CONDOR_*",
                                       "_[Cc][Oo][Nn][Dd][Oo][Rr]_*",
                                       "KUNTUR_*",
                                       "TZ=*",
                                       "LANG=*",
                                       "*_proxy=*",
                                       "*_PROXY=*",
                                       "X509_CERT_*",
                                       "LD_LIBRARY_PATH=*",
                                       "*SAN_OPTIONS=*"};
    struct strings chosen = {0}; /* becomes the environment */
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (fnmatch(kept[i], *variable, 0) == 0)
                strings_add(&chosen, *variable);
    (void)clearenv();
    VEC_FOREACH (variable, &chosen)
        (void)putenv(*variable);
    (void)setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    if (identity->name) {
        (void)setenv("USER", identity->name, 1);
        (void)setenv("LOGNAME", identity->name, 1);
        (void)setenv("HOME", identity->home, 1);
    }
}

static void leave_warden(int socket)
{
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    (void)setsid();
    AUTO_FD int nothing = open(NULL_FILE, O_RDWR | O_CLOEXEC);
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 || dup2(socket, HELPER_FD) < 0)
        _exit(EXIT_FAILURE);
}

/* Both return only if they fail. A keeper gives up root by itself, as far as it can. */
static void run_keeper(const struct helper_site *site, const struct identity *identity, char *const *argv)
{
    AUTO_FREE char *accounts = xasprintf("%u.%u", identity->uid, site->pool.uid);
    (void)setenv(KEEPER_ACCOUNTS_VARIABLE, accounts, 1);
    (void)syscall(SYS_execveat, site->programs_fd, helper_program(HELPER_KEEPER), argv, environ, 0);
}

/* The pool's account makes it, and root gives away nothing but what that account owns. */
static bool provide_spool(const struct helper_site *site, const struct identity *identity)
{
    AUTO_FREE char *path =
        xasprintf("%s/" USERS_SPOOL "/%s", config_string(site->config, KNOB_SPOOL), identity->name);
    if (seteuid(site->pool.uid) < 0)
        return false;
    (void)mkdir(path, S_IRWXU);
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat made;
    bool is_pools = fd >= 0 && fstat(fd, &made) == 0 && made.st_uid == site->pool.uid;
    return seteuid(0) == 0 && (!is_pools || fchown(fd, identity->uid, identity->gid) == 0);
}

static void run_agent(const struct helper_site *site, const struct identity *identity, char *const *argv)
{
    const char *const directories[] = {site->programs, site->copies};
    if ((identity->name && !provide_spool(site, identity)) ||
        setresuid(identity->uid, identity->uid, identity->uid) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        AUTO_FREE char *path = path_join(directories[i], helper_program(HELPER_AGENT));
        (void)execv(path, argv);
    }
}

static void try_to_become(const struct helper_site *site, enum helper_kind kind, const char *user,
                          struct error *err)
{
    struct identity identity;
    if (!identify(user, &identity, err) || !admit(site, &identity, user, err) ||
        (kind == HELPER_KEEPER && !cgroup_directories_enter(site->keeper_cgroups, err)))
        return;
    replace_environment(&identity);
    identity.name = getenv("USER"); /* the next look-up may overwrite the last */
    if (!account_enter_groups(identity.name, identity.gid, err))
        return;
    const char *program = helper_program(kind);
    AUTO_FREE char *title = xasprintf(PROCESS_TITLE_FORMAT, program, config_string(site->config, KNOB_RUN));
    if (!config_bool(site->config, KNOB_DISABLE_SETUID) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        (kind == HELPER_KEEPER ? run_keeper : run_agent)(site, &identity, (char *[]){title, NULL});
    error_from_errno(err, "cannot run %s as '%s'", program, user);
}

void helper_become(const struct helper_site *site, enum helper_kind kind, const char *user, int socket)
{
    struct error err;
    leave_warden(socket);
    try_to_become(site, kind, user, &err);
    log_error("%s", err.text);
    if (kind == HELPER_KEEPER) {
        keeper_refuse(HELPER_FD, err.text);
    } else {
        struct wire wire = wire_of(HELPER_FD, false);
        wire_put_clear(&wire, MSG_FAILURE_OF(&err));
        (void)wire_write(&wire, &(struct error){0});
    }
    _exit(EXIT_SUCCESS);
}
