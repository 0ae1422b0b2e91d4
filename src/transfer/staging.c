/* staging.c: the sink for output. */
#include "transfer/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "transfer/destination.h"
#include "transfer/disk.h"
#include "transfer/layout.h"
#include "transfer/syncs.h"

enum {
    /* Files are synced in groups, so that the disk works on many at once and one journal commit serves them.
     */
    SYNC_GROUP = 32
};

enum staged_kind {
    STAGED_DROPPED,
    STAGED_DIRECTORY,
    STAGED_DRAFT,   /* to be renamed */
    STAGED_SPILLED, /* to be written over a destination that cannot be renamed onto, such as a device */
};

struct staged {
    enum staged_kind kind;
    char *path;
    size_t existing_length; /* of the directory above it that was there already */
    mode_t mode;
    char *draft;
    int fd;               /* of the draft, until it is synced */
    int64_t offset, size; /* in the spill file, or of the draft */
};

struct staging {
    struct sink sink;
    struct transfer *transfer;
    const struct plan *plan;
    uint64_t job_key;
    VEC(struct staged) items;
    size_t synced_count;
    FILE *spill;
    struct strmap changed_directories;
    VEC(const char *) unsynced_directories; /* the same, while they are synced */
};

static struct staged *last_item(struct staging *staging)
{
    return &staging->items.items[staging->items.count - 1];
}

static bool cannot_write(const char *path, struct error *err)
{
    return error_from_errno(err, "cannot write '%s'", path);
}

static void drop(struct staged *item)
{
    fd_release(&item->fd);
    if (item->draft)
        (void)unlink(item->draft);
    free(TAKE(item->draft));
    item->kind = STAGED_DROPPED;
}

/* Adds an item that is not yet of any kind. Returns the directory in which its draft would go. */
static char *add_item(struct staging *staging, const char *path, mode_t mode, struct stat *directory_st,
                      struct error *err)
{
    char *directory = destination_existing_parent(staging->plan, path, directory_st, err);
    if (directory)
        VEC_PUSH(&staging->items,
                 (struct staged){
                     .path = xstrdup(path), .existing_length = strlen(directory), .mode = mode, .fd = -1});
    return directory;
}

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    struct staging *staging = (struct staging *)sink;
    AUTO_DESTINATION struct destination to = {0};
    if (!destination_find(staging->plan, name, &to, err))
        return false;
    if (to.exists) {
        errno = ENOTDIR;
        return S_ISDIR(to.st.st_mode) || cannot_write(to.path, err);
    }
    struct stat st;
    AUTO_FREE char *directory = add_item(staging, to.path, mode, &st, err);
    if (directory)
        last_item(staging)->kind = STAGED_DIRECTORY;
    return directory;
}

/* A local sandbox's file needs no copy if nobody could tell the difference: it is ours alone, and the
 * directory hands down neither its group nor an access list. */
static bool link_draft(struct staged *item, const struct incoming *file, const struct destination *to,
                       const char *directory, const struct stat *directory_st)
{
    struct stat st;
    if (file->source < 0 || fstat(file->source, &st) < 0 || st.st_dev != directory_st->st_dev ||
        st.st_nlink != 1 || st.st_uid != geteuid() || st.st_gid != getegid() || st.st_size != file->size ||
        (st.st_mode & ALLPERMS) != file->mode || (to->exists && to->st.st_ino == st.st_ino) ||
        (directory_st->st_mode & S_ISGID) || getxattr(directory, "system.posix_acl_default", NULL, 0) >= 0)
        return false;

    char source[32];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", file->source);
    item->fd = fcntl(file->source, F_DUPFD_CLOEXEC, 0);
    if (item->fd >= 0 && linkat(AT_FDCWD, source, AT_FDCWD, item->draft, AT_SYMLINK_FOLLOW) == 0)
        return true;
    fd_release(&item->fd);
    return false;
}

static bool begin_spill(struct staging *staging, struct staged *item, int *fd, struct error *err)
{
    if (access(item->path, W_OK) < 0)
        return cannot_write(item->path, err);
    if (!staging->spill && !(staging->spill = tmpfile()))
        return error_from_errno(err, "cannot create a temporary file for '%s'", item->path);
    *fd = fileno(staging->spill);
    item->offset = lseek(*fd, 0, SEEK_CUR);
    item->kind = STAGED_SPILLED;
    return true;
}

/* A file that the user has write-protected is not replaced, unless by one that is write-protected too: that
 * is the same job's output again. */
static bool may_replace(const struct destination *to, mode_t mode, struct error *err)
{
    errno = EISDIR;
    if (to->exists && (S_ISDIR(to->st.st_mode) || ((mode & S_IWUSR) && access(to->path, W_OK) < 0)))
        return cannot_write(to->path, err);
    return true;
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct staging *staging = (struct staging *)sink;
    if (staging->items.count - staging->synced_count >= SYNC_GROUP)
        staging_sync(staging);

    AUTO_DESTINATION struct destination to = {0};
    if (!destination_find(staging->plan, file->name, &to, err))
        return false;
    if (text_equal(to.path, NULL_FILE) || destination_is_event_log(staging->plan, &to))
        return true;
    struct stat directory_st;
    AUTO_FREE char *directory =
        may_replace(&to, file->mode, err) ? add_item(staging, to.path, file->mode, &directory_st, err) : NULL;
    if (!directory)
        return false;

    struct staged *item = last_item(staging);
    item->size = file->size;
    *label = item->path;
    if (to.exists && !S_ISREG(to.st.st_mode))
        return begin_spill(staging, item, fd, err);

    item->draft = xasprintf("%s/.kuntur-%016llx-%zu", directory, (unsigned long long)staging->job_key,
                            staging->transfer->files);
    item->kind = STAGED_DRAFT;
    if (staging->plan->may_link && link_draft(item, file, &to, directory, &directory_st))
        return true;
    if ((item->fd = disk_create(item->draft, item->mode)) >= 0) {
        *fd = item->fd;
        return true;
    }
    bool is_read_only_directory = to.exists && (errno == EACCES || errno == EPERM || errno == EROFS);
    (void)cannot_write(item->path, err);
    drop(item);
    return is_read_only_directory && begin_spill(staging, item, fd, err);
}

static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    (void)err;
    if (!is_whole)
        drop(last_item((struct staging *)sink));
    return true;
}

struct staging *staging_new(struct transfer *transfer, const struct plan *plan, uint64_t job_key)
{
    struct staging *staging = NEW(struct staging);
    staging->sink =
        (struct sink){.add_directory = add_directory, .begin_file = begin_file, .end_file = end_file};
    staging->transfer = transfer;
    staging->plan = plan;
    staging->job_key = job_key;
    return staging;
}

void staging_free(struct staging *staging)
{
    if (!staging)
        return;
    VEC_FOREACH (item, &staging->items) {
        drop(item);
        free(item->path);
    }
    VEC_RELEASE(&staging->items);
    strmap_release(&staging->changed_directories);
    if (staging->spill)
        (void)fclose(staging->spill);
    free(staging);
}

struct sink *staging_sink(struct staging *staging)
{
    return &staging->sink;
}

/* An empty file is no more than its name, which is synced when it is published. */
static bool sync_draft(void *context, size_t number, struct error *err)
{
    struct staging *staging = context;
    struct staged *item = &staging->items.items[staging->synced_count + number];
    bool ok = item->fd < 0 || ((!item->size || disk_sync(item->fd)) && close(fd_take(&item->fd)) == 0) ||
              cannot_write(item->path, err);
    if (!ok)
        drop(item);
    staging->transfer->progress++;
    return ok;
}

void staging_sync(struct staging *staging)
{
    size_t first = staging->synced_count, end = staging->items.count;
    for (size_t i = first + 1; i < end; i++)
        if (staging->items.items[i].fd >= 0)
            (void)sync_file_range(staging->items.items[i].fd, 0, 0, SYNC_FILE_RANGE_WRITE);

    struct error trouble;
    if (!syncs_overlap(end - first, sync_draft, staging, &trouble))
        transfer_note_trouble(staging->transfer, &trouble);
    staging->synced_count = end;
}

static void note_new_name(struct staging *staging, const char *path)
{
    AUTO_FREE char *parent = destination_parent(path);
    strmap_put(&staging->changed_directories, parent, staging);
}

/* Sets errno on failure. */
static bool make_directory(struct staging *staging, const char *path, mode_t mode)
{
    if (mkdir(path, mode) < 0)
        return errno == EEXIST;
    note_new_name(staging, path);
    return true;
}

static bool make_parents(struct staging *staging, const struct staged *item)
{
    for (const char *slash = item->path + item->existing_length;
         *slash && (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = xstrndup(item->path, (size_t)(slash - item->path));
        if (slash[1] && !make_directory(staging, parent, 0755))
            return false;
    }
    return true;
}

/* Sets errno on failure. */
static bool write_over(const struct staged *item, int from)
{
    /* A pipe that nobody reads fails, rather than keeping the job from ever ending. */
    AUTO_FD int to = open(item->path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    int64_t offset = item->offset;
    return to >= 0 && fcntl(to, F_SETFL, 0) == 0 && disk_copy(from, &offset, item->size, to) == DISK_COPIED &&
           disk_sync(to) && close(fd_take(&to)) == 0;
}

static bool publish_draft(struct staging *staging, struct staged *item)
{
    if (rename(item->draft, item->path) == 0) {
        free(TAKE(item->draft));
        note_new_name(staging, item->path);
        return true;
    }
    /* Another's file in a sticky directory, or a mount point, can be written but not replaced. */
    if (errno != EPERM && errno != EBUSY)
        return false;
    AUTO_FD int from = open(item->draft, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    return from >= 0 && write_over(item, from);
}

static bool publish_item(struct staging *staging, struct staged *item)
{
    switch (item->kind) {
    case STAGED_DIRECTORY:
        return make_parents(staging, item) && make_directory(staging, item->path, item->mode);
    case STAGED_DRAFT:
        return make_parents(staging, item) && publish_draft(staging, item);
    case STAGED_SPILLED:
        return write_over(item, fileno(staging->spill));
    case STAGED_DROPPED:
        break;
    }
    return true;
}

static bool sync_directory(void *context, size_t number, struct error *err)
{
    struct staging *staging = context;
    staging->transfer->progress++;
    return disk_sync_directory(staging->unsynced_directories.items[number], err);
}

void staging_publish(struct staging *staging)
{
    struct error trouble;
    VEC_FOREACH (item, &staging->items) {
        if (!publish_item(staging, item) && !cannot_write(item->path, &trouble))
            transfer_note_trouble(staging->transfer, &trouble);
        drop(item);
        staging->transfer->progress++;
    }
    const char *directory;
    for (size_t at = 0; strmap_next(&staging->changed_directories, &at, &directory);)
        VEC_PUSH(&staging->unsynced_directories, directory);
    if (!syncs_overlap(staging->unsynced_directories.count, sync_directory, staging, &trouble))
        transfer_note_trouble(staging->transfer, &trouble);
    VEC_RELEASE(&staging->unsynced_directories);
}
