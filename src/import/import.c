#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "net/account.h"
#include "net/local.h"
#include "service/service.h"
#include "store/database.h"

#define STAGE "import.part"
/* In SPOOL from the first rename to the last: what is there without a queue may then be replaced. */
#define UNFINISHED "import.unfinished"

enum part_id {
    PART_ACCOUNTS,
    PART_QUEUE,
    PART_COUNT
};

/* The queue is put in place last, so that no job is ever there without its files. */
static const struct part {
    const char *log, *database, *contents, *query;
    bool (*carry)(struct import *import, struct ad_log *log, const char *database, struct error *err);
} parts[PART_COUNT] = {
    [PART_ACCOUNTS] = {"Accountantnew.log", "accounts.db", "accounts", "SELECT 1 FROM accounts",
                       import_accounts},
    [PART_QUEUE] = {"job_queue.log", "queue.db", "jobs or history", "SELECT 1 FROM clusters", import_queue},
};

struct old_log {
    char *path;
    FILE *file; /* NULL if the source has none */
    struct stat seen;
};

static bool is_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

/* The kernel grants no lease on a file that any process has open for writing, as HTCondor has its logs. NFS
 * refuses leases for reasons of its own. */
static bool has_writer(int fd)
{
    struct statfs system;
    if (fstatfs(fd, &system) == 0 && system.f_type == NFS_SUPER_MAGIC)
        return false;
    (void)signal(SIGIO, SIG_IGN);
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN;
    (void)fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

static bool check_at_rest(const struct old_log *log, struct error *err)
{
    struct stat now;
    return !log->file ||
           (!has_writer(fileno(log->file)) && stat(log->path, &now) == 0 && now.st_ino == log->seen.st_ino &&
            now.st_size == log->seen.st_size) ||
           error_set(err, ERROR_UNAVAILABLE, "'%s' is in use: stop HTCondor first, or try --dry-run",
                     log->path);
}

static bool open_logs(struct import *import, struct old_log *logs, struct error *err)
{
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        const char *named = id == PART_QUEUE ? import->queue_log : NULL;
        struct old_log *log = &logs[id];
        log->path = named ? xstrdup(named) : path_join(import->source, parts[id].log);
        log->file = fopen(log->path, "re");
        if (log->file ? fstat(fileno(log->file), &log->seen) < 0 : named || errno != ENOENT)
            return error_from_errno(err, "cannot read '%s'", log->path);
    }
    if (!logs[PART_QUEUE].file && (import->history || is_in(import->source, "spool_version")))
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no '%s': name HTCondor's JOB_QUEUE_LOG with --queue-log",
                         logs[PART_QUEUE].path);
    return logs[PART_QUEUE].file || logs[PART_ACCOUNTS].file ||
           error_set(err, ERROR_NOT_FOUND,
                     "'%s' has neither job_queue.log nor Accountantnew.log: name HTCondor's SPOOL",
                     import->source);
}

/* Closing the database also folds in its write-ahead log, which must not outlive it. */
static bool check_empty(const struct import *import, const struct part *part, struct error *err)
{
    if (!is_in(import->spool, part->database))
        return true;
    AUTO_FREE char *path = path_join(import->spool, part->database);
    CLEANUP(sqlite3_close) sqlite3 *db = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL) != SQLITE_OK)
        return database_error(db, err);
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(db, part->query, err);
    return query &&
           (sqlite3_step(query) == SQLITE_DONE ||
            (part == &parts[PART_ACCOUNTS] && is_in(import->spool, UNFINISHED)) ||
            error_set(err, ERROR_INVALID,
                      "'%s' already holds %s: to import in their place, move all that is in '%s' away", path,
                      part->contents, import->spool));
}

static bool check_ready(const struct import *import, const struct old_log *logs, struct error *err)
{
    static const enum role roles[] = {ROLE_MASTER, ROLE_ACCESS, ROLE_MANAGER};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        pid_t running = local_lock_holder(import->config, roles[i]);
        if (running)
            return error_set(err, ERROR_UNAVAILABLE,
                             "Kuntur is running here (process %d): stop it first, with 'kuntur down'",
                             running);
    }
    for (enum part_id id = 0; id < PART_COUNT; id++)
        if (logs[id].file && !(check_at_rest(&logs[id], err) && check_empty(import, &parts[id], err)))
            return false;
    return true;
}

static bool give_to_pool(const struct import *import, const char *path, struct error *err)
{
    return geteuid() != 0 || lchown(path, import->pool_uid, import->pool_gid) == 0 ||
           error_from_errno(err, "cannot give '%s' to the pool's account", path);
}

static bool carry(struct import *import, const struct old_log *logs, struct error *err)
{
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        if (!logs[id].file)
            continue;
        AUTO_FREE char *database = import->stage ? path_join(import->stage, parts[id].database) : NULL;
        AUTO_LINES struct lines lines = {
            .file = logs[id].file, .name = logs[id].path, .losses = &import->losses};
        AUTO_AD_LOG struct ad_log log = {0};
        if (!ad_log_replay(&log, &lines, err) || !parts[id].carry(import, &log, database, err) ||
            (database && !give_to_pool(import, database, err)))
            return false;
    }
    return true;
}

/* These set errno on failure. */
static bool put_in_place(const struct import *import, int spool, const char *name)
{
    AUTO_FREE char *staged = path_join(import->stage, name);
    return renameat(AT_FDCWD, staged, spool, name) == 0 && fsync(spool) == 0;
}

static bool publish(const struct import *import, int spool, const struct old_log *logs)
{
    AUTO_FREE char *unwanted = path_join(import->stage, "unwanted");
    if ((mkdirat(spool, UNFINISHED, S_IRWXU) < 0 && errno != EEXIST) || syncfs(spool) < 0)
        return false;
    if (logs[PART_QUEUE].file &&
        !((renameat(spool, USERS_SPOOL, AT_FDCWD, unwanted) == 0 || errno == ENOENT) &&
          put_in_place(import, spool, USERS_SPOOL)))
        return false;
    for (enum part_id id = 0; id < PART_COUNT; id++)
        if (logs[id].file && !put_in_place(import, spool, parts[id].database))
            return false;
    (void)unlinkat(spool, UNFINISHED, AT_REMOVEDIR);
    return true;
}

static bool stage_and_publish(struct import *import, int spool, const struct old_log *logs, struct error *err)
{
    AUTO_FREE char *users = path_join(import->stage, USERS_SPOOL);
    (void)umask(S_IWGRP | S_IWOTH);
    if (mkdir(import->stage, S_IRWXU) < 0 || mkdir(users, S_IRWXU | S_IXGRP | S_IXOTH) < 0)
        return error_from_errno(err, "cannot write in '%s'", import->spool);
    return give_to_pool(import, users, err) && carry(import, logs, err) && check_ready(import, logs, err) &&
           (publish(import, spool, logs) || error_from_errno(err, "cannot write in '%s'", import->spool));
}

static bool check_apart(const struct import *import, struct error *err)
{
    AUTO_FREE char *source = realpath(import->source, NULL), *spool = realpath(import->spool, NULL);
    return (source && spool && !text_equal(spool, source) && !path_is_within(spool, source) &&
            !path_is_within(source, spool)) ||
           error_set(err, ERROR_INVALID, "Kuntur's SPOOL, '%s', must lie apart from HTCondor's",
                     import->spool);
}

static bool import_for_good(struct import *import, const struct old_log *logs, struct error *err)
{
    AUTO_FD int spool = open(import->spool, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool < 0)
        return error_from_errno(err, "start the pool once, so that it makes SPOOL: cannot open '%s'",
                                import->spool);
    if (flock(spool, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, ERROR_UNAVAILABLE, "another import into '%s' is running", import->spool);
    if (!check_apart(import, err))
        return false;
    AUTO_FREE char *stage = path_join(import->spool, STAGE);
    (void)directory_remove(stage); /* of an import that was killed */
    import->stage = stage;
    bool is_done = check_ready(import, logs, err) && stage_and_publish(import, spool, logs, err);
    (void)directory_remove(stage);
    import->stage = NULL;
    return is_done;
}

/* SPOOL's owner tells how the pool was started. */
static bool find_accounts(struct import *import, struct error *err)
{
    struct stat source, spool;
    if (stat(import->source, &source) < 0)
        return error_from_errno(err, "cannot read '%s'", import->source);
    struct account pool = account_of_uid(geteuid());
    bool is_root = geteuid() == 0;
    if (is_root && !account_of_pool(import->config, &pool, err))
        return false;
    bool has_spool = stat(import->spool, &spool) == 0;
    import->source_uid = source.st_uid;
    import->pool_uid = has_spool ? spool.st_uid : pool.uid;
    import->pool_gid = has_spool ? spool.st_gid : pool.gid;
    import->pool_switches_users = is_root && import->pool_uid == pool.uid;
    return is_root || import->pool_uid == geteuid() ||
           error_set(err, ERROR_DENIED, "SPOOL, '%s', is another account's: import as root", import->spool);
}

bool import_site(struct import *import, struct error *err)
{
    import->spool = config_string(import->config, KNOB_SPOOL);
    config_export(import->config);
    struct old_log logs[PART_COUNT] = {0};
    bool is_done = find_accounts(import, err) && open_logs(import, logs, err) &&
                   (import->is_dry_run ? carry : import_for_good)(import, logs, err);
    if (is_done && !logs[PART_ACCOUNTS].file)
        findings_add(&import->notes, "there is no '%s': for the priorities, import the manager's too",
                     logs[PART_ACCOUNTS].path);
    if (is_done && !import->is_dry_run && is_in(import->source, ".schedd_address"))
        findings_add(&import->notes,
                     "HTCondor did not stop in order: see that it is not running on another host");
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        if (logs[id].file)
            (void)fclose(logs[id].file);
        free(logs[id].path);
    }
    return is_done;
}
