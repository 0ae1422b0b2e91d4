#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "net/local.h"
#include "service/service.h"
#include "store/database.h"

/* The queue comes last, so that no job is ever in place without its files. */
static const struct part {
    const char *log, *database, *contents, *query;
    bool (*carry)(struct import *import, const struct ad_log *log, const char *database, struct error *err);
} parts[] = {
    {"Accountantnew.log", "accounts.db", "accounts", "SELECT 1 FROM accounts", import_accounts},
    {"job_queue.log", "queue.db", "jobs or history", "SELECT 1 FROM clusters", import_queue},
};

/* Closing the database also folds in its write-ahead log, which must not outlive it. */
static bool check_empty(const struct import *import, const struct part *part, struct error *err)
{
    AUTO_FREE char *path = path_join(import->spool, part->database);
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return true;
    CLEANUP(sqlite3_close) sqlite3 *db = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL) != SQLITE_OK)
        return database_error(db, err);
    AUTO_STATEMENT sqlite3_stmt *query = database_prepare(db, part->query, err);
    return query &&
           (sqlite3_step(query) == SQLITE_DONE ||
            error_set(err, ERROR_INVALID, "'%s' already holds %s: import into a pool that has run no job",
                      path, part->contents));
}

static bool give_to_pool(const struct import *import, const char *path, struct error *err)
{
    struct stat owner;
    return geteuid() != 0 ||
           (stat(import->spool, &owner) == 0 && lchown(path, owner.st_uid, owner.st_gid) == 0) ||
           error_from_errno(err, "cannot give '%s' to the pool's account", path);
}

static bool stage_part(struct import *import, const struct part *part, struct strings *staged,
                       struct error *err)
{
    AUTO_FREE char *path = path_join(import->source, part->log),
                   *database = path_join(import->stage, part->database);
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    struct stat before, after;
    if (!file || stat(path, &before) < 0)
        return errno == ENOENT || error_from_errno(err, "cannot read '%s'", path);
    AUTO_AD_LOG struct ad_log log = {0};
    if (!check_empty(import, part, err) || !ad_log_replay(&log, file, path, &import->losses, err) ||
        !part->carry(import, &log, database, err) || !give_to_pool(import, database, err))
        return false;
    if (stat(path, &after) < 0 || after.st_ino != before.st_ino || after.st_size != before.st_size)
        return error_set(err, ERROR_UNAVAILABLE, "'%s' is still being written: stop HTCondor first", path);
    if (part->carry == import_queue)
        strings_add(staged, USERS_SPOOL);
    strings_add(staged, part->database);
    return true;
}

/* Exchanges the two, either of which may be missing, so that a second call undoes the first. */
static bool swap(const struct import *import, const char *name)
{
    AUTO_FREE char *staged = path_join(import->stage, name), *live = path_join(import->spool, name);
    return renameat2(AT_FDCWD, staged, AT_FDCWD, live, RENAME_EXCHANGE) == 0 ||
           (errno == ENOENT && (rename(staged, live) == 0 || (errno == ENOENT && rename(live, staged) == 0)));
}

static bool publish(const struct import *import, const struct strings *staged, struct error *err)
{
    AUTO_FD int spool = open(import->spool, O_RDONLY | O_CLOEXEC);
    size_t done = 0;
    if (spool >= 0 && syncfs(spool) == 0)
        while (done < staged->count && swap(import, staged->items[done]))
            done++;
    if (done == staged->count && fsync(spool) == 0)
        return true;
    error_fill_from_errno(err, "cannot write in '%s'", import->spool);
    while (done)
        (void)swap(import, staged->items[--done]);
    return false;
}

static bool stage_and_publish(struct import *import, struct error *err)
{
    AUTO_STRINGS struct strings staged = {0};
    AUTO_FREE char *users = path_join(import->stage, USERS_SPOOL);
    if (!directory_make(users, 0711, err) || !give_to_pool(import, users, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!stage_part(import, &parts[i], &staged, err))
            return false;
    if (!staged.count)
        return error_set(err, ERROR_NOT_FOUND,
                         "'%s' has neither job_queue.log nor Accountantnew.log: name HTCondor's SPOOL",
                         import->source);
    return publish(import, &staged, err);
}

static bool check_places(const struct import *import, const struct config *config, struct error *err)
{
    pid_t running = local_lock_holder(config, ROLE_MASTER) ?: local_lock_holder(config, ROLE_ACCESS) ?: local_lock_holder(config, ROLE_MANAGER);
    if (running)
        return error_set(err, ERROR_UNAVAILABLE,
                         "Kuntur is running here (process %d): stop it first, with 'kuntur down'", running);
    AUTO_FREE char *source = realpath(import->source, NULL);
    if (!source)
        return error_from_errno(err, "cannot read '%s'", import->source);
    AUTO_FREE char *spool = realpath(import->spool, NULL);
    if (!spool)
        return error_from_errno(err, "start the pool once, so that it makes SPOOL: cannot examine '%s'",
                                import->spool);
    return !(text_equal(spool, source) || path_is_within(spool, source)) ||
           error_set(err, ERROR_INVALID, "Kuntur's SPOOL lies in '%s': give it a folder of its own", source);
}

bool import_site(struct import *import, const struct config *config, struct error *err)
{
    import->spool = config_string(config, KNOB_SPOOL);
    if (!check_places(import, config, err))
        return false;
    AUTO_FREE char *stage = path_join(import->spool, "import.XXXXXX");
    if (!mkdtemp(stage))
        return error_from_errno(err, "cannot write in '%s'", import->spool);
    (void)umask(S_IWGRP | S_IWOTH);
    import->stage = stage;
    bool is_done = stage_and_publish(import, err);
    (void)directory_remove(stage);
    import->stage = NULL;
    strings_sort(&import->losses);
    return is_done;
}
