/* files.c: a spooled job's files. They are their owner's to shape, so no link is followed. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "classad/eval.h"
#include "import/import.h"
#include "service/service.h"
#include "transfer/layout.h"
#include "transfer/shelf.h"

enum {
    FOLDERS_PER_LEVEL = 10000,
    DEEPEST = 64,
    COPY_BYTES = 1 << 30,
};

DEFINE_CLEANUP(DIR *, closedir)

struct copy {
    struct import *import;
    struct job_id id;
    const struct passwd *owner;
    const struct classad *job;
    const char *log; /* where its event log goes */
    bool is_complete;
};

char *import_files_folder(const struct import *import, struct job_id id)
{
    return xasprintf("%s/%d/%d/cluster%d.proc%d.subproc0", import->source, id.cluster % FOLDERS_PER_LEVEL,
                     id.proc % FOLDERS_PER_LEVEL, JOB_ID_ARGS(id));
}

static bool give(const struct copy *copy, const char *path, struct error *err)
{
    return geteuid() != 0 || lchown(path, copy->owner->pw_uid, copy->owner->pw_gid) == 0 ||
           error_from_errno(err, "cannot give '%s' to its owner", path);
}

static bool make_folder(const struct copy *copy, const char *path, struct error *err)
{
    return directory_make(path, 0700, err) && give(copy, path, err);
}

static bool copy_file(const struct copy *copy, int from, const struct stat *st, const char *path,
                      struct error *err)
{
    AUTO_FD int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, st->st_mode & 0777);
    ssize_t sent = to < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, COPY_BYTES);
    return (sent == 0 || error_from_errno(err, "cannot write '%s'", path)) && give(copy, path, err);
}

static bool is_named_by(const struct copy *copy, attr_id attr, const char *name)
{
    return text_equal(basename(classad_get_string(copy->job, attr, "")), name);
}

/* For a file at the top. NULL for a finished job's input, which is needed no more. */
static char *place_of(const struct copy *copy, const char *shelf, const char *name, const struct stat *st)
{
    if (is_named_by(copy, ATTR("UserLog"), name))
        return xstrdup(copy->log);
    if (!copy->is_complete)
        return path_join(shelf, name);
    if (is_named_by(copy, ATTR("Out"), name))
        return path_join(shelf, SANDBOX_STDOUT);
    if (is_named_by(copy, ATTR("Err"), name))
        return path_join(shelf, SANDBOX_STDERR);
    return st->st_mtime < classad_get_int(copy->job, ATTR("StageInFinish"), 0) ? NULL
                                                                               : path_join(shelf, name);
}

static bool copy_folder(const struct copy *copy, int from, const char *to, int depth, struct error *err)
{
    CLEANUP(closedir) DIR *folder = fdopendir(from);
    if (!folder) {
        fd_release(&from);
        return error_from_errno(err, "cannot list a folder");
    }
    if (!make_folder(copy, to, err))
        return false;
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat st;
        if (text_equal(name, ".") || text_equal(name, ".."))
            continue;
        if (fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return error_from_errno(err, "cannot examine '%s'", name);
        bool is_folder = S_ISDIR(st.st_mode);
        if (is_folder ? depth == DEEPEST : !S_ISREG(st.st_mode)) {
            IMPORT_LOSE(copy->import, "job " JOB_ID_FORMAT ": '%s' is a link, a special file or too deep",
                        JOB_ID_ARGS(copy->id), name);
            continue;
        }
        AUTO_FREE char *path = depth || is_folder ? path_join(to, name) : place_of(copy, to, name, &st);
        AUTO_FD int fd = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            return error_from_errno(err, "cannot read '%s'", name);
        if (path && !(is_folder ? copy_folder(copy, fd_take(&fd), path, depth + 1, err)
                                : copy_file(copy, fd, &st, path, err)))
            return false;
    }
    return !errno || error_from_errno(err, "cannot list a folder");
}

/* HTCondor points these into its spool and keeps the submitter's values aside. Here they stay as submitted.
 */
static void restore_paths(const struct copy *copy, struct classad *job)
{
    static const char *const names[] = {
        "Iwd", "Cmd", "In", "Out", "Err", "TransferInput", "TransferOutputRemaps", "x509userproxy"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *aside = xasprintf("SUBMIT_%s", names[i]);
        if (classad_copy_attr(job, attr_of(names[i]), job, attr_of(aside)))
            classad_delete(job, attr_of(aside));
    }
    if (!*classad_get_string(job, ATTR("UserLog"), ""))
        return;
    if (!classad_has(job, ATTR("SUBMIT_UserLog")))
        classad_copy_attr(job, ATTR("SUBMIT_UserLog"), job, ATTR("UserLog"));
    AUTO_FREE char *spool = xasprintf("%s/" USERS_SPOOL "/%s", copy->import->spool, copy->owner->pw_name);
    AUTO_FREE char *log = shelf_log_path(spool, copy->id);
    classad_set_string(job, ATTR("UserLog"), log);
}

bool import_files(struct import *import, struct job_id id, struct classad *job, const struct passwd *owner,
                  struct error *err)
{
    bool is_complete = classad_get_int(job, ATTR("JobStatus"), 0) == JOB_COMPLETED;
    AUTO_FREE char *from = import_files_folder(import, id);
    AUTO_FREE char *spool = xasprintf("%s/" USERS_SPOOL "/%s", import->stage, owner->pw_name);
    AUTO_FREE char *folder = xasprintf("%s/" JOB_ID_FORMAT, spool, JOB_ID_ARGS(id));
    AUTO_FREE char *shelf = path_join(folder, is_complete ? SHELF_OUTPUT ".1" : SHELF_INPUT ".1");
    AUTO_FREE char *log = shelf_log_path(spool, id);
    struct copy copy = {import, id, owner, job, log, is_complete};
    AUTO_FD int fd = open(from, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot read '%s'", from);
    if (!make_folder(&copy, spool, err) || !make_folder(&copy, folder, err) ||
        !copy_folder(&copy, fd_take(&fd), shelf, 0, err))
        return error_prefix(err, "copying '%s'", from);
    restore_paths(&copy, job);
    import->spooled++;
    return true;
}
