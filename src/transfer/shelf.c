/* shelf.c: no file on a shelf is ever written again, so jobs may share one by a hard link. */
#include "transfer/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>

#include "base/file.h"
#include "base/pack.h"
#include "transfer/disk.h"
#include "transfer/folder.h"
#include "transfer/syncs.h"

#define LOG_SUFFIX ".log"

struct shelf_draft {
    struct folder folder;
    const char *spool, *shelf;
    const struct plan *plan;
    char *directory, *path;
};

bool shelf_prepare_spool(const char *spool, struct error *err)
{
    struct stat st;
    if ((mkdir(spool, 0700) < 0 && errno != EEXIST) || lstat(spool, &st) < 0)
        return error_from_errno(err, "cannot make the spool '%s'", spool);
    return (S_ISDIR(st.st_mode) && st.st_uid == geteuid() && !(st.st_mode & (S_IWGRP | S_IWOTH))) ||
           error_set(err, ERROR_INVALID,
                     "the spool '%s' is not its user's alone; an administrator must remove it", spool);
}

void shelf_list_jobs(const char *spool, struct buffer *keys)
{
    AUTO_STRINGS struct strings names = {0};
    (void)directory_list(spool, &names);
    VEC_FOREACH (name, &names) {
        char *suffix = strstr(*name, LOG_SUFFIX);
        if (suffix)
            *suffix = '\0';
        struct job_id job;
        if (job_id_parse(*name, &job))
            pack_uint(keys, job_id_key(job));
    }
}

static char *job_directory(const char *spool, struct job_id job)
{
    return xasprintf("%s/" JOB_ID_FORMAT, spool, JOB_ID_ARGS(job));
}

char *shelf_log_path(const char *spool, struct job_id job)
{
    return xasprintf("%s/" JOB_ID_FORMAT LOG_SUFFIX, spool, JOB_ID_ARGS(job));
}

static bool remove_tree(const char *path, struct error *err)
{
    return directory_remove(path) || error_from_errno(err, "cannot remove '%s'", path);
}

bool shelf_drop_job(const char *spool, struct job_id job, struct error *err)
{
    AUTO_FREE char *directory = job_directory(spool, job);
    AUTO_FREE char *log = shelf_log_path(spool, job);
    return remove_tree(directory, err) && remove_tree(log, err);
}

/* 0 unless the name is that of a published set of this shelf. */
static int64_t number_in(const char *name, const char *shelf)
{
    const char *rest = text_after(name, shelf);
    int64_t number = 0;
    return rest && *rest == '.' && text_to_int(rest + 1, &number) ? number : 0;
}

static bool find_newest(const char *directory, const char *shelf, struct strings *names, int64_t *newest,
                        struct error *err)
{
    if (!directory_list(directory, names) && errno != ENOENT)
        return error_from_errno(err, "cannot read '%s'", directory);
    *newest = 0;
    VEC_FOREACH (name, names)
        *newest = MAX(*newest, number_in(*name, shelf));
    return true;
}

static char *numbered_path(const char *directory, const char *shelf, int64_t number)
{
    return xasprintf("%s/%s.%lld", directory, shelf, (long long)number);
}

bool shelf_find(const char *spool, struct job_id job, const char *shelf, char **path, struct error *err)
{
    AUTO_FREE char *directory = job_directory(spool, job);
    AUTO_STRINGS struct strings names = {0};
    int64_t newest = 0;
    if (!find_newest(directory, shelf, &names, &newest, err))
        return false;
    *path = newest ? numbered_path(directory, shelf, newest) : NULL;
    return true;
}

static bool may_come(const struct shelf_draft *draft, const char *name, struct error *err)
{
    return !draft->plan || plan_expects(draft->plan, name, err);
}

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    return may_come((struct shelf_draft *)sink, name, err) && folder_add_directory(sink, name, mode, err);
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    return may_come((struct shelf_draft *)sink, file->name, err) &&
           folder_begin_file(sink, file, fd, label, err);
}

/* Writing starts at once, so that the disk works on many files before any is waited for. */
static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    (void)sync_file_range(((struct folder *)sink)->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return folder_end_file(sink, is_whole, err);
}

/* Sets errno on failure. */
static bool copy_file(const char *from_path, const char *to_path)
{
    AUTO_FD int from = open(from_path, O_RDONLY | O_CLOEXEC);
    struct stat st;
    if (from < 0 || fstat(from, &st) < 0)
        return false;
    AUTO_FD int to = disk_create(to_path, st.st_mode & ACCESSPERMS);
    return to >= 0 && disk_copy(from, &(int64_t){0}, st.st_size, to) == DISK_COPIED &&
           close(fd_take(&to)) == 0;
}

static bool add_twin(struct sink *sink, const char *name, struct job_id job, struct error *err)
{
    const struct shelf_draft *draft = (struct shelf_draft *)sink;
    AUTO_FREE char *other = NULL;
    if (!shelf_find(draft->spool, job, draft->shelf, &other, err) ||
        !folder_make_parents(draft->path, name, err))
        return false;
    if (!other)
        return error_set(err, ERROR_NOT_FOUND, "job " JOB_ID_FORMAT ", which shares '%s', has left the queue",
                         JOB_ID_ARGS(job), name);
    AUTO_FREE char *from = path_join(other, name);
    AUTO_FREE char *to = path_join(draft->path, name);
    return link(from, to) == 0 || copy_file(from, to) || error_from_errno(err, "cannot write '%s'", to);
}

struct shelf_draft *shelf_draft_new(const char *spool, struct job_id job, const char *shelf,
                                    const struct plan *plan, struct error *err)
{
    AUTO_FREE char *directory = job_directory(spool, job);
    AUTO_FREE char *path = xasprintf("%s/%s.draft", directory, shelf);
    if (!shelf_prepare_spool(spool, err) || !remove_tree(path, err) || !directory_make(path, 0700, err))
        return NULL;
    struct shelf_draft *draft = NEW(struct shelf_draft);
    *draft = (struct shelf_draft){folder_of(path), spool, shelf, plan, directory, path};
    directory = path = NULL;
    draft->folder.sink = (struct sink){.add_directory = add_directory,
                                       .begin_file = begin_file,
                                       .end_file = end_file,
                                       .add_twin = plan ? NULL : add_twin};
    return draft;
}

void shelf_draft_free(struct shelf_draft *draft)
{
    if (!draft)
        return;
    folder_release(&draft->folder);
    (void)remove_tree(draft->path, &(struct error){0});
    (void)rmdir(draft->directory); /* if the job has left meanwhile, nobody else will */
    free(draft->directory);
    free(draft->path);
    free(draft);
}

struct sink *shelf_draft_sink(struct shelf_draft *draft)
{
    return &draft->folder.sink;
}

static bool sync_entry(void *paths, size_t number, struct error *err)
{
    const char *path = ((const struct strings *)paths)->items[number];
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
           error_from_errno(err, "cannot write '%s'", path);
}

bool shelf_draft_sync(struct shelf_draft *draft, struct error *err)
{
    FTS *walk = fts_open((char *[]){draft->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_from_errno(err, "cannot write '%s'", draft->path);
    AUTO_STRINGS struct strings paths = {0};
    int failure = 0;
    for (const FTSENT *entry; !failure && (errno = 0, entry = fts_read(walk));) {
        failure = entry->fts_errno;
        if (entry->fts_info != FTS_D)
            strings_add(&paths, entry->fts_path);
    }
    failure = failure ?: errno;
    (void)fts_close(walk);
    errno = failure;
    return failure ? error_from_errno(err, "cannot write '%s'", draft->path)
                   : syncs_overlap(paths.count, sync_entry, &paths, err);
}

bool shelf_draft_publish(struct shelf_draft *draft, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    int64_t newest = 0;
    if (!find_newest(draft->directory, draft->shelf, &names, &newest, err))
        return false;
    AUTO_FREE char *next = numbered_path(draft->directory, draft->shelf, newest + 1);
    if (rename(draft->path, next) < 0)
        return error_from_errno(err, "cannot write '%s'", next);
    if (!disk_sync_directory(draft->directory, err) || (!newest && !disk_sync_directory(draft->spool, err)))
        return false;
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *older = number_in(*name, draft->shelf) ? path_join(draft->directory, *name) : NULL;
        if (older)
            (void)remove_tree(older, &(struct error){0});
    }
    return true;
}
