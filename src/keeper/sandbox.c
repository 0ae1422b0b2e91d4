/* sandbox.c: making, measuring and recycling the scratch directory. */
#include "keeper/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "keeper/privilege.h"
#include "protocol/parcel.h"

enum {
    MEASURED_A_TURN = 1024,
    MOST_STEPS_AT_ONCE = 24,
    /* More than this is left to the trash, so that the next job does not wait. */
    MAX_REMOVED_AT_ONCE = 200
};

enum fixture_kind {
    TOP,
    JOB_AD,
    MACHINE_AD,
    CHIRP_CONFIG,
    TMP,
    FIRST_STAND_IN,
    MOST_FIXTURES = FIRST_STAND_IN + 16
};

struct fixture {
    int fd;
    struct stat as_made; /* its size is kept up to date */
    ssize_t xattr_size;
};

struct sandbox {
    struct trash *trash;
    char *execute_dir;
    char *stem;                     /* dir_KEEPER_, unlike HTCondor's dir_PID */
    char *names[MOST_FIXTURES + 1]; /* of the fixtures, "" for TOP, and then NULL */
    int64_t next_number, generation;

    char *path; /* NULL if there is no directory */
    bool in_use;
    struct fixture fixtures[MOST_FIXTURES]; /* an inherited sandbox has only TOP */
    struct tree_walk *measuring;
};

struct sandbox *sandbox_new(const struct setup_order *setup, struct trash *trash)
{
    struct sandbox *sandbox = NEW(struct sandbox);
    sandbox->trash = trash;
    sandbox->execute_dir = xstrdup(setup->execute_dir);
    sandbox->stem = xasprintf(SANDBOX_PREFIX "%" PRId64 "_", setup->keeper_id);
    sandbox->names[TOP] = xstrdup("");
    sandbox->names[JOB_AD] = xstrdup(setup->job_ad_name);
    sandbox->names[MACHINE_AD] = xstrdup(setup->machine_ad_name);
    sandbox->names[CHIRP_CONFIG] = xstrdup(SANDBOX_CHIRP_CONFIG);
    sandbox->names[TMP] = xstrdup(setup->tmp_name);
    sandbox->next_number = 1;
    for (size_t i = 0; i < MOST_FIXTURES; i++)
        sandbox->fixtures[i].fd = -1;
    return sandbox;
}

static void let_go(struct sandbox *sandbox)
{
    tree_walk_free(TAKE(sandbox->measuring));
    for (size_t i = 0; i < MOST_FIXTURES; i++)
        fd_release(&sandbox->fixtures[i].fd);
    for (size_t i = FIRST_STAND_IN; i < MOST_FIXTURES; i++)
        free(TAKE(sandbox->names[i]));
    free(TAKE(sandbox->path));
    sandbox->in_use = false;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    let_go(sandbox);
    for (size_t i = 0; i < FIRST_STAND_IN; i++)
        free(sandbox->names[i]);
    free(sandbox->execute_dir);
    free(sandbox->stem);
    free(sandbox);
}

static void throw_away(struct sandbox *sandbox)
{
    if (sandbox->path)
        trash_add(sandbox->trash, sandbox->path);
    let_go(sandbox);
}

static char *next_path(struct sandbox *sandbox)
{
    return xasprintf("%s/%s%" PRId64, sandbox->execute_dir, sandbox->stem, sandbox->next_number++);
}

/* The lock tells other keepers that this is no stray. */
static bool open_top(struct sandbox *sandbox)
{
    int fd = open(sandbox->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        (void)flock(fd, LOCK_EX | LOCK_NB);
    sandbox->fixtures[TOP].fd = fd;
    return fd >= 0;
}

DEFINE_CLEANUP(DIR *, closedir)

void sandbox_inherit(struct sandbox *sandbox, const char *path)
{
    CLEANUP(closedir) DIR *listing = opendir(sandbox->execute_dir);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *rest = text_after(entry->d_name, sandbox->stem);
        if (!rest)
            continue;
        int64_t number = 0;
        if (text_to_int(rest, &number) && number < INT64_MAX / 2)
            sandbox->next_number = MAX(sandbox->next_number, number + 1);
        AUTO_FREE char *found = xasprintf("%s/%s", sandbox->execute_dir, entry->d_name);
        if (!text_equal(found, path))
            trash_add(sandbox->trash, found);
    }
    if (*path) {
        sandbox->path = xstrdup(path);
        sandbox->in_use = true;
        (void)open_top(sandbox);
    }
}

static bool make_fixture(struct sandbox *sandbox, size_t kind)
{
    struct fixture *fixture = &sandbox->fixtures[kind];
    int top = sandbox->fixtures[TOP].fd,
        flags = kind >= TMP ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    if (kind >= TMP && mkdirat(top, sandbox->names[kind], S_IRWXU) < 0)
        return false;
    if (kind != TOP)
        fixture->fd =
            openat(top, sandbox->names[kind], flags | O_CLOEXEC, kind == CHIRP_CONFIG ? 0600 : 0644);
    if (fixture->fd < 0 || fstat(fixture->fd, &fixture->as_made) < 0)
        return false;
    fixture->xattr_size = flistxattr(fixture->fd, NULL, 0);
    return true;
}

static bool make_top(struct sandbox *sandbox, const char *path)
{
    AS_POOL;
    if (mkdir(path, S_IRWXU) < 0)
        return false;
    sandbox->path = xstrdup(path);
    sandbox->generation++;
    return open_top(sandbox);
}

static bool make(struct sandbox *sandbox, struct error *err)
{
    AUTO_FREE char *path = next_path(sandbox);
    if (!make_top(sandbox, path))
        return error_from_errno(err, "cannot create the sandbox '%s'", path);
    bool ok = privilege_hand_over(sandbox->fixtures[TOP].fd);
    for (size_t i = 0; ok && i < FIRST_STAND_IN; i++)
        ok = make_fixture(sandbox, i);
    return ok || error_from_errno(err, "cannot set up the sandbox '%s'", path);
}

/* Never cut to nothing first: ext4 would flush such a file when it is closed. */
static bool write_fixture(struct sandbox *sandbox, enum fixture_kind kind, struct bytes text,
                          struct error *err)
{
    struct fixture *file = &sandbox->fixtures[kind];
    off_t size = (off_t)text.size;
    errno = ENOSPC; /* what a short write means */
    if (pwrite(file->fd, text.data, text.size, 0) != size ||
        (file->as_made.st_size > size && ftruncate(file->fd, size) < 0))
        return error_from_errno(err, "cannot write '%s/%s'", sandbox->path, sandbox->names[kind]);
    file->as_made.st_size = size;
    return true;
}

bool sandbox_open(struct sandbox *sandbox, const struct job_order *job, struct error *err)
{
    sandbox->in_use = (sandbox->path || make(sandbox, err)) &&
                      write_fixture(sandbox, JOB_AD, job->job_ad, err) &&
                      write_fixture(sandbox, MACHINE_AD, job->machine_ad, err) &&
                      write_fixture(sandbox, CHIRP_CONFIG, job->chirp_config, err);
    if (!sandbox->in_use)
        throw_away(sandbox);
    return sandbox->in_use;
}

const char *sandbox_path(const struct sandbox *sandbox)
{
    return sandbox->in_use ? sandbox->path : "";
}

int64_t sandbox_generation(const struct sandbox *sandbox)
{
    return sandbox->generation;
}

/* Its name follows from the directory's: that of /var/tmp is the one for temporary files, and "_var_tmp". */
char *sandbox_stand_in(struct sandbox *sandbox, const char *directory)
{
    AUTO_FREE char *name =
        xasprintf("%s%s", sandbox->names[TMP], text_equal(directory, "/tmp") ? "" : directory);
    text_make_name(name + strlen(sandbox->names[TMP]));
    size_t i = TMP;
    while (sandbox->names[i] && !text_equal(sandbox->names[i], name))
        i++;
    errno = EMFILE;
    if (i == MOST_FIXTURES)
        return NULL;
    if (!sandbox->names[i]) {
        sandbox->names[i] = TAKE(name);
        if (!make_fixture(sandbox, i))
            return NULL;
    }
    return path_join(sandbox->path, sandbox->names[i]);
}

bool sandbox_measure_step(struct sandbox *sandbox, struct extent *found)
{
    if (!sandbox->measuring)
        sandbox->measuring = tree_walk_new(sandbox->fixtures[TOP].fd, TREE_MEASURE, NULL);
    bool is_complete = tree_walk_advance(sandbox->measuring, MEASURED_A_TURN);
    *found = (struct extent){0};
    tree_walk_add_extent(sandbox->measuring, found);
    if (is_complete)
        tree_walk_free(TAKE(sandbox->measuring));
    return is_complete;
}

bool sandbox_measure(struct sandbox *sandbox, struct extent *found)
{
    tree_walk_free(TAKE(sandbox->measuring));
    for (int i = 0; i < MOST_STEPS_AT_ONCE; i++)
        if (sandbox_measure_step(sandbox, found))
            return true;
    return false;
}

int64_t sandbox_disk_used_kb(const struct sandbox *sandbox)
{
    struct statvfs disk = {0};
    (void)fstatvfs(sandbox->fixtures[TOP].fd, &disk);
    return (int64_t)((disk.f_blocks - disk.f_bfree) * disk.f_frsize / 1024);
}

int64_t sandbox_disk_free_kb(const struct sandbox *sandbox)
{
    struct statvfs disk = {0};
    (void)fstatvfs(sandbox->fixtures[TOP].fd, &disk);
    return disk.f_blocks ? (int64_t)(disk.f_bavail * disk.f_frsize / 1024) : -1;
}

/* It is looked up by name, since the job may have put another file in its place. */
static bool is_intact(const struct sandbox *sandbox, enum fixture_kind kind, struct extent *found)
{
    const struct fixture *fixture = &sandbox->fixtures[kind];
    const struct stat *made = &fixture->as_made;
    struct stat now;
    if (fixture->fd < 0 || fstatat(sandbox->fixtures[TOP].fd, sandbox->names[kind], &now,
                                   AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    found->kb += kind == TOP ? 0 : now.st_blocks / 2;
    found->entries += kind != TOP;
    return now.st_ino == made->st_ino && now.st_mode == made->st_mode && now.st_gid == made->st_gid &&
           (S_ISDIR(now.st_mode) || (now.st_nlink == 1 && now.st_size == made->st_size)) &&
           flistxattr(fixture->fd, NULL, 0) == fixture->xattr_size;
}

static bool empty_quickly(int directory, const char *const *spared, struct extent *found)
{
    struct tree_walk *walk = tree_walk_new(directory, TREE_EMPTY, spared);
    bool emptied = tree_walk_advance(walk, MAX_REMOVED_AT_ONCE) && !tree_walk_missed_any(walk);
    tree_walk_add_extent(walk, found);
    tree_walk_free(walk);
    return emptied;
}

/* Adds to "removed" what it removes, and the fixtures too if it succeeds. */
static bool recycle(struct sandbox *sandbox, struct extent *removed)
{
    struct extent fixtures = {0};
    for (size_t i = 0; sandbox->names[i]; i++)
        if (!is_intact(sandbox, (enum fixture_kind)i, &fixtures))
            return false;
    if (!empty_quickly(sandbox->fixtures[TOP].fd, (const char *const *)sandbox->names, removed))
        return false;
    for (size_t i = TMP; sandbox->names[i]; i++)
        if (!empty_quickly(sandbox->fixtures[i].fd, NULL, removed))
            return false;
    removed->kb += fixtures.kb;
    removed->entries += fixtures.entries;
    return true;
}

static bool rename_top(const char *from, const char *to)
{
    AS_POOL;
    return rename(from, to) == 0;
}

bool sandbox_close(struct sandbox *sandbox, struct extent *found)
{
    if (!sandbox->in_use)
        return false;
    tree_walk_free(TAKE(sandbox->measuring));
    AUTO_FREE char *path = next_path(sandbox);
    bool renamed = rename_top(sandbox->path, path);
    if (renamed) {
        free(sandbox->path);
        sandbox->path = TAKE(path);
    }
    struct extent removed = {0}, left = {0};
    bool is_complete = renamed && recycle(sandbox, &removed);
    if (!is_complete) {
        is_complete = found && sandbox_measure(sandbox, &left);
        throw_away(sandbox);
    }
    sandbox->in_use = false;
    if (found)
        *found = (struct extent){removed.kb + left.kb, removed.entries + left.entries};
    return is_complete;
}

void sandbox_discard(struct sandbox *sandbox)
{
    (void)sandbox_close(sandbox, NULL);
    throw_away(sandbox);
}
