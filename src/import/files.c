/* files.c: what HTCondor keeps of a job: spooled input, results, a checkpoint, a log, an executable.
 *
 * A job's folder is its owner's to shape, and we may be root. So no link is followed, nothing is read that is
 * another's, and holes stay holes. The copies are made in the stage, which no user can enter.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "classad/eval.h"
#include "import/jobs.h"
#include "service/service.h"
#include "transfer/disk.h"
#include "transfer/layout.h"
#include "transfer/name.h"
#include "transfer/shelf.h"

enum {
    FOLDERS_PER_LEVEL = 10000
};

#define FIRST_SET ".1"

DEFINE_CLEANUP(DIR *, closedir)

struct copy {
    struct old_cluster *cluster;
    struct job_id id;
    const struct classad *job;
    bool is_spooled, resumes;
    struct plan *results; /* NULL unless the job has completed */
};

char *import_cluster_folder(const struct old_cluster *cluster)
{
    return xasprintf("%s/%d", cluster->import->source, cluster->id % FOLDERS_PER_LEVEL);
}

char *import_job_folder(const struct old_cluster *cluster, int32_t proc)
{
    AUTO_FREE char *folder = import_cluster_folder(cluster);
    return xasprintf("%s/%d/cluster%d.proc%d.subproc0", folder, proc % FOLDERS_PER_LEVEL, cluster->id, proc);
}

/* A place is a path below SPOOL. The caller owns these. */
static char *place_on(const struct copy *copy, const char *shelf, const char *name)
{
    return xasprintf(USERS_SPOOL "/%s/" JOB_ID_FORMAT "/%s/%s", copy->cluster->owner->name,
                     JOB_ID_ARGS(copy->id), shelf, name);
}

static char *place_of_log(const struct copy *copy)
{
    AUTO_FREE char *spool = path_join(USERS_SPOOL, copy->cluster->owner->name);
    return shelf_log_path(spool, copy->id);
}

static bool give(const struct copy *copy, const char *path)
{
    const struct job_owner *owner = copy->cluster->owner;
    return geteuid() != 0 || lchown(path, owner->uid, owner->gid) == 0;
}

/* Makes each folder that a '/' ends. Sets errno on failure. */
static bool make_folders(const struct copy *copy, const char *place)
{
    for (const char *end = place; (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *path = xasprintf("%s/%.*s", copy->cluster->import->stage, (int)(end - place), place);
        if (mkdir(path, S_IRWXU) == 0 ? !give(copy, path) : errno != EEXIST)
            return false;
    }
    return true;
}

static bool add_folder(const struct copy *copy, const char *place, struct error *err)
{
    return !copy->cluster->import->stage || make_folders(copy, place) ||
           error_from_errno(err, "cannot make '%s'", place);
}

static bool copy_contents(int from, int64_t size, int to)
{
    for (int64_t offset = 0; offset < size && (offset = lseek(from, offset, SEEK_DATA)) >= 0;) {
        int64_t start = offset, end = lseek(from, offset, SEEK_HOLE);
        if (end < 0 || lseek(to, offset, SEEK_SET) < 0 ||
            disk_copy(from, &offset, end - start, to) != DISK_COPIED)
            return false;
        if (offset == start || offset >= size)
            return ftruncate(to, size) == 0;
    }
    return (!size || errno == ENXIO) && ftruncate(to, size) == 0;
}

/* Of two files for one place, the first stays. */
static bool add_file(const struct copy *copy, int from, const struct stat *st, const char *place,
                     struct error *err)
{
    struct import *import = copy->cluster->import;
    import->file_bytes += MIN(st->st_size, st->st_blocks * S_BLKSIZE);
    if (!import->stage)
        return true;
    AUTO_FREE char *path = path_join(import->stage, place);
    AUTO_FD int to = make_folders(copy, place) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                                      (st->st_mode & ACCESSPERMS) | S_IRUSR)
                                               : -1;
    return (to < 0 ? errno == EEXIST || errno == ENOTDIR
                   : copy_contents(from, st->st_size, to) && give(copy, path)) ||
           error_from_errno(err, "cannot copy to '%s'", path);
}

static bool is_named_by(const struct copy *copy, attr_id attr, const char *name)
{
    const char *path = classad_get_string(copy->job, attr, NULL_FILE);
    return !text_equal(path, NULL_FILE) && text_equal(basename(path), name);
}

/* HTCondor keeps all of a job's files in one folder. NULL for one that is needed no more. */
static char *place_of(const struct copy *copy, const char *name, const struct stat *st)
{
    bool is_file = S_ISREG(st->st_mode);
    if (is_file && copy->is_spooled && is_named_by(copy, ATTR("SUBMIT_UserLog"), name))
        return place_of_log(copy);
    bool is_new = !copy->is_spooled || st->st_mtime > classad_get_int(copy->job, ATTR("StageInFinish"), 0);
    if (is_file && is_named_by(copy, ATTR("Out"), name))
        name = SANDBOX_STDOUT;
    else if (is_file && is_named_by(copy, ATTR("Err"), name))
        name = SANDBOX_STDERR;
    bool is_stream = text_equal(name, SANDBOX_STDOUT) || text_equal(name, SANDBOX_STDERR);
    if (layout_is_reserved(name) && !is_stream)
        return NULL;
    if (copy->results) {
        bool is_result = plan_expects(copy->results, name, &(struct error){0}) &&
                         (!copy->results->takes_changes || is_stream || (is_new && is_file));
        return is_result ? place_on(copy, SHELF_OUTPUT FIRST_SET, name) : NULL;
    }
    if (copy->resumes && (is_new || is_stream))
        return place_on(copy, SHELF_SAVED FIRST_SET, name);
    return is_stream ? NULL : place_on(copy, SHELF_INPUT FIRST_SET, name);
}

/* HTCondor's account may own a job's files too, but a second name may be a link to one of its secrets. */
static bool may_read(const struct copy *copy, const struct stat *st)
{
    bool is_folder = S_ISDIR(st->st_mode);
    return (is_folder || S_ISREG(st->st_mode)) &&
           (st->st_uid == copy->cluster->owner->uid ||
            (st->st_uid == copy->cluster->import->source_uid && (is_folder || st->st_nlink == 1)));
}

static bool lose(const struct copy *copy, const char *name, const char *why)
{
    findings_add_job(&copy->cluster->import->losses, copy->id, "the spooled file '%.200s': %s", name, why);
    return true;
}

static bool copy_folder(const struct copy *copy, int from, const char *prefix, struct error *err);

/* It is examined first, since opening a device may act on it, and again, since it may have been replaced. */
static bool copy_entry(const struct copy *copy, int folder, const char *last, const char *name,
                       struct error *err)
{
    struct stat st;
    if (fstatat(folder, last, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return lose(copy, name, strerror(errno));
    AUTO_FD int fd = -1;
    if (may_read(copy, &st) &&
        ((fd = openat(folder, last, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0 ||
         fstat(fd, &st) < 0))
        return lose(copy, name, strerror(errno));
    if (!may_read(copy, &st))
        return lose(copy, name, "it is a link, a special file or another user's");
    if (text_equal(name, "."))
        return copy_folder(copy, fd_take(&fd), "", err);
    if (!name_check(name, &(struct error){0}))
        return lose(copy, name, "its name is too long or too deep");
    AUTO_FREE char *place = place_of(copy, name, &st);
    if (!S_ISDIR(st.st_mode))
        return !place || add_file(copy, fd, &st, place, err);
    AUTO_FREE char *inside = place ? xasprintf("%s/", place) : NULL, *prefix = xasprintf("%s/", name);
    return (!inside || add_folder(copy, inside, err)) && copy_folder(copy, fd_take(&fd), prefix, err);
}

static bool copy_folder(const struct copy *copy, int from, const char *prefix, struct error *err)
{
    CLEANUP(closedir) DIR *folder = fdopendir(from);
    if (!folder) {
        (void)lose(copy, prefix, strerror(errno));
        fd_release(&from);
        return true;
    }
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));) {
        AUTO_FREE char *name = xasprintf("%s%s", prefix, entry->d_name);
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            !copy_entry(copy, from, entry->d_name, name, err))
            return false;
    }
    return !errno || lose(copy, prefix, strerror(errno));
}

/* HTCondor points these into its spool, and keeps the submitter's values aside. Here they stay as submitted,
 * but for the log, whose events gather in the spool until they are fetched. */
static void restore_paths(const struct copy *copy, struct classad *job)
{
    static const char *const names[] = {
        "Iwd", "Cmd", "In", "Out", "Err", "TransferInput", "TransferOutputRemaps", "x509userproxy"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        attr_id aside = attr_printf("SUBMIT_%s", names[i]);
        if (classad_copy_attr(job, attr_of(names[i]), job, aside))
            classad_delete(job, aside);
    }
    classad_set_string(job, ATTR("ShouldTransferFiles"), "YES");
    if (text_equal(classad_get_string(job, ATTR("UserLog"), NULL_FILE), NULL_FILE))
        return;
    if (!classad_has(job, ATTR("SUBMIT_UserLog")))
        classad_copy_attr(job, ATTR("SUBMIT_UserLog"), job, ATTR("UserLog"));
    AUTO_FREE char *place = place_of_log(copy), *log = path_join(copy->cluster->import->spool, place);
    classad_set_string(job, ATTR("UserLog"), log);
}

/* The cluster's jobs share one copy, as far as the file system allows. */
static bool add_executable(const struct copy *copy, const char *place, struct error *err)
{
    struct old_cluster *cluster = copy->cluster;
    const char *stage = cluster->import->stage;
    AUTO_FREE char *path = path_join(stage ?: "", place);
    if (cluster->staged_executable &&
        (!stage || (make_folders(copy, place) && link(cluster->staged_executable, path) == 0)))
        return true;
    AUTO_FD int fd = open(cluster->executable, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
        return lose(copy, basename(cluster->executable), "it cannot be read");
    st.st_mode |= S_IXUSR;
    free(cluster->staged_executable);
    cluster->staged_executable = TAKE(path);
    return add_file(copy, fd, &st, place, err);
}

/* What copy_to_spool keeps. A job that may run on a shared file system needs a path that machines see. */
static bool carry_executable(const struct copy *copy, struct classad *job, struct error *err)
{
    const char *name = basename(classad_get_string(job, ATTR("Cmd"), ""));
    if (!name_check(name, &(struct error){0}) || strlen(name) > NAME_MAX ||
        !text_equal_nocase(classad_get_string(job, ATTR("ShouldTransferFiles"), ""), "YES"))
        return lose(copy, basename(copy->cluster->executable), "the job runs its executable as that is now");
    AUTO_FREE char *place = place_on(copy, copy->is_spooled ? SHELF_INPUT FIRST_SET : "executable", name);
    if (!copy->is_spooled) {
        AUTO_FREE char *path = path_join(copy->cluster->import->spool, place);
        classad_set_string(job, ATTR("Cmd"), path);
        classad_set_int(job, ATTR("StageInStart"),
                        clock_wall_seconds()); /* so that the copy leaves with it */
    }
    return add_executable(copy, place, err);
}

bool import_files(struct old_cluster *cluster, int32_t proc, struct classad *job, struct error *err)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    bool may_run = status != JOB_COMPLETED && status != JOB_REMOVED;
    struct copy copy = {cluster,
                        {cluster->id, proc},
                        job,
                        layout_is_spooled(job),
                        may_run && (layout_takes_checkpoints(job) || layout_saves_on_eviction(job)),
                        NULL};
    if (copy.is_spooled)
        restore_paths(&copy, job);
    CLEANUP(plan_free)
    struct plan *results = copy.results = copy.is_spooled && !may_run ? plan_output(job, false) : NULL;
    if (copy.is_spooled || copy.resumes) {
        AUTO_FREE char *from = import_job_folder(cluster, proc);
        AUTO_FREE char *shelf = place_on(&copy, results ? SHELF_OUTPUT FIRST_SET : SHELF_INPUT FIRST_SET, "");
        bool is_missing = access(from, F_OK) < 0 && errno == ENOENT;
        if ((copy.is_spooled && !add_folder(&copy, shelf, err)) ||
            (!is_missing && !copy_entry(&copy, AT_FDCWD, from, ".", err)))
            return error_prefix(err, "job " JOB_ID_FORMAT, JOB_ID_ARGS(copy.id));
    }
    return !cluster->executable || !may_run || carry_executable(&copy, job, err);
}
