#include "backup/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/local.h"
#include "store/database.h"

/* Far more clusters than are made between two backups, when the old database cannot say how many were. */
enum {
    CLUSTERS_SKIPPED = 1000000
};

static const struct {
    const char *name;
    enum role role;
} databases[] = {{"queue.db", ROLE_ACCESS}, {"accounts.db", ROLE_MANAGER}};

static bool sync_path(const char *path, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || error_from_errno(err, "cannot sync '%s'", path);
}

/* Every row is read and written afresh, so a copy that succeeds is sound. "to" must not exist. */
static bool copy_database(const char *from, const char *to, const struct stat *owner, struct error *err)
{
    AUTO_FD int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno(err, "cannot create '%s'", to);
    CLEANUP(sqlite3_close) sqlite3 *db = database_open_for_reading(from, err);
    int version = 0;
    bool is_sound = db && database_read_version(db, &version, err) &&
                    (version || database_damaged(from, "it is empty", err));
    AUTO_STATEMENT sqlite3_stmt *vacuum = is_sound ? database_prepare(db, "VACUUM INTO ?", err) : NULL;
    bool is_copied = vacuum && ((sqlite3_bind_text(vacuum, 1, to, -1, SQLITE_STATIC) == SQLITE_OK &&
                                 sqlite3_step(vacuum) == SQLITE_DONE) ||
                                database_error(db, err));
    if (is_copied &&
        ((owner && geteuid() == 0 && fchown(fd, owner->st_uid, owner->st_gid) < 0) || fsync(fd) < 0))
        is_copied = error_from_errno(err, "cannot write '%s'", to);
    if (!is_copied)
        (void)unlink(to);
    return is_copied;
}

static bool put_in_place(const char *staged, const char *path, const char *folder, struct error *err)
{
    return (rename(staged, path) == 0 || error_from_errno(err, "cannot rename '%s'", staged)) &&
           sync_path(folder, err);
}

bool backup_take(const struct config *config, const char *folder, struct buffer *report, struct error *err)
{
    const char *spool = config_string(config, KNOB_SPOOL);
    struct stat source, target;
    if (!directory_make(folder, 0700, err))
        return false;
    if (stat(spool, &source) == 0 && stat(folder, &target) == 0 && source.st_dev == target.st_dev &&
        source.st_ino == target.st_ino)
        return error_set(err, ERROR_INVALID, "'%s' is SPOOL itself: name another folder", folder);
    for (size_t i = 0; i < COUNT_OF(databases); i++) {
        AUTO_FREE char *from = path_join(spool, databases[i].name),
                       *to = path_join(folder, databases[i].name);
        AUTO_FREE char *staged = xasprintf("%s.%d.part", to, getpid());
        AUTO_FREE char *mark = database_mark_path(from);
        bool is_missing = access(from, R_OK) < 0 && errno == ENOENT;
        if (is_missing && access(mark, F_OK) == 0)
            return database_damaged(from, "it is missing", err);
        if (is_missing)
            continue;
        if (access(from, R_OK) < 0)
            return error_from_errno(
                err, "only root and the pool's account can take a backup: cannot read '%s'", from);
        if (!copy_database(from, staged, NULL, err) || !put_in_place(staged, to, folder, err))
            return false;
        buffer_printf(report, "Copied %s to %s\n", from, to);
    }
    return report->size || error_set(err, ERROR_NOT_FOUND,
                                     "SPOOL (%s) holds no database: run this on the host of "
                                     "the access point or the manager",
                                     spool);
}

/* -1 if the database cannot say. */
static int64_t last_cluster_in(const char *path)
{
    struct error err;
    CLEANUP(sqlite3_close) sqlite3 *db = database_open_for_reading(path, &err);
    AUTO_STATEMENT sqlite3_stmt *query =
        db ? database_prepare(db, "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'clusters'",
                              &err)
           : NULL;
    return query && sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : -1;
}

/* Users' logs and files bear the ids of the clusters that were made since the copy. */
static bool skip_used_cluster_ids(const char *old, const char *restored, struct buffer *report,
                                  struct error *err)
{
    int64_t in_old = last_cluster_in(old), in_copy = last_cluster_in(restored);
    int64_t known = MAX(in_copy, database_marked_cluster(old));
    int64_t last = in_old >= known ? in_old : known + CLUSTERS_SKIPPED;
    CLEANUP(sqlite3_close) sqlite3 *db = NULL;
    if (sqlite3_open_v2(restored, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL) != SQLITE_OK)
        return database_error(db, err);
    buffer_printf(report, "The next cluster will be %lld\n", (long long)last + 1);
    return database_set_last_cluster(db, last, err);
}

static bool move_aside(const char *path, struct buffer *report, struct error *err)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    AUTO_FREE char *aside = xasprintf("%s.replaced-%lld-%d", path, (long long)clock_wall_seconds(), getpid());
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *from = xasprintf("%s%s", path, suffixes[i]),
                       *to = xasprintf("%s%s", aside, suffixes[i]);
        if (rename(from, to) < 0 && errno != ENOENT)
            return error_from_errno(err, "cannot rename '%s'", from);
    }
    if (access(aside, F_OK) == 0)
        buffer_printf(report, "Kept the old database as %s\n", aside);
    return true;
}

static bool restore_one(const char *copy, const char *spool, size_t index, struct buffer *report,
                        struct error *err)
{
    struct stat owner;
    if (stat(spool, &owner) < 0)
        return error_from_errno(err, "start the pool once, so that it makes SPOOL: cannot examine '%s'",
                                spool);
    AUTO_FREE char *path = path_join(spool, databases[index].name);
    AUTO_FREE char *staged = xasprintf("%s.%d.part", path, getpid());
    if (!copy_database(copy, staged, &owner, err) ||
        (databases[index].role == ROLE_ACCESS && !skip_used_cluster_ids(path, staged, report, err)) ||
        !move_aside(path, report, err) || !put_in_place(staged, path, spool, err)) {
        (void)unlink(staged);
        return false;
    }
    buffer_printf(report, "Restored %s from %s\n", path, copy);
    return true;
}

bool backup_restore(const struct config *config, const char *folder, struct buffer *report, struct error *err)
{
    pid_t running = local_lock_holder(config, ROLE_MASTER);
    for (size_t i = 0; i < COUNT_OF(databases); i++)
        running = running ?: local_lock_holder(config, databases[i].role);
    if (running)
        return error_set(
            err, ERROR_UNAVAILABLE,
            "the pool is running on this host (process %d): stop it first, with 'condor_off -master' "
            "or 'kuntur down'",
            running);
    for (size_t i = 0; i < COUNT_OF(databases); i++) {
        AUTO_FREE char *copy = path_join(folder, databases[i].name);
        if (access(copy, F_OK) == 0 && !restore_one(copy, config_string(config, KNOB_SPOOL), i, report, err))
            return false;
    }
    return report->size ||
           error_set(err, ERROR_NOT_FOUND, "'%s' holds no backup: it has no queue.db", folder);
}
