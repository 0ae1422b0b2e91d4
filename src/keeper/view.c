/* view.c: the job's account opens every path that came in an order, and root mounts only descriptors. */
#include "keeper/view.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cgroup/files.h"
#include "keeper/privilege.h"

#define OWN_NAMESPACE "/proc/self/ns/mnt"
#define GPU_DESCRIPTIONS "/proc/driver/nvidia/gpus/*/information"

enum {
    LONGEST_DESCRIPTION = 64 * 1024
};

/* A job that needs something there must go on seeing it. */
static bool is_needed(const char *directory, const struct job_order *job, const char *sandbox)
{
    const char *const paths[] = {sandbox,     job->directory, job->executable, job->input,
                                 job->output, job->error,     job->wrapper};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (path_is_within(paths[i], directory))
            return true;
    return false;
}

static bool bind_over(int source, int target)
{
    AUTO_FREE char *from = xasprintf("/proc/self/fd/%d", source), *to = xasprintf("/proc/self/fd/%d", target);
    AS_ROOT;
    return mount(from, to, NULL, MS_BIND, NULL) == 0;
}

/* With a directory of his own in the place of one such as /etc, a user could have setuid programs obey him.
 */
static bool make_private(const char *directory, struct sandbox *sandbox, struct error *err)
{
    AUTO_FD int target = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat file;
    if (target < 0 || fstat(target, &file) < 0)
        return errno == ENOENT || error_from_errno(err, "cannot open '%s'", directory);
    if (!(file.st_mode & S_IWOTH))
        return error_set(err, ERROR_DENIED, "'%s' is not a directory that every user may write to",
                         directory);
    AUTO_FREE char *path = sandbox_stand_in(sandbox, directory);
    AUTO_FD int source = path ? open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    return (source >= 0 && bind_over(source, target)) ||
           error_from_errno(err, "cannot give the job its own '%s'", directory);
}

/* The driver's libraries still find the file that they expect, and pass over a GPU that they cannot open. */
static bool hide_gpu(int64_t minor, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/dev/nvidia%" PRId64, minor);
    AS_ROOT;
    return (mount(path, path, NULL, MS_BIND, NULL) == 0 &&
            mount(NULL, path, NULL, MS_BIND | MS_REMOUNT | MS_NODEV | MS_NOSUID, NULL) == 0) ||
           errno == ENOENT || error_from_errno(err, "cannot hide '%s' from the job", path);
}

static bool hide_other_gpus(struct bytes own, struct error *err)
{
    glob_t found = {0};
    bool ok = true;
    (void)glob(GPU_DESCRIPTIONS, 0, NULL, &found);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        AUTO_BUFFER struct buffer text = {0};
        ok = file_read(found.gl_pathv[i], LONGEST_DESCRIPTION, &text, err);
        bool is_own = false;
        LIST_FOREACH_TEXT (name, own)
            is_own |= strcasestr(buffer_text(&text), name) != NULL;
        int64_t minor = figure_in(buffer_text(&text), "Device Minor:");
        ok = ok && (is_own || minor < 0 || hide_gpu(minor, err));
    }
    globfree(&found);
    return ok;
}

static int open_own_namespace(void)
{
    AS_ROOT;
    return open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
}

/* What the host mounts later, as an automounter does, still appears. */
static bool leave_host(void)
{
    AS_ROOT;
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

static void return_to(int host)
{
    AS_ROOT;
    if (setns(host, CLONE_NEWNS) < 0)
        abort();
}

static bool make(struct view *view, struct bytes directories, const struct job_order *job,
                 struct sandbox *sandbox, struct error *err)
{
    AUTO_FD int host = open_own_namespace();
    if (host < 0)
        return error_from_errno(err, "cannot open '" OWN_NAMESPACE "'");
    bool ok = leave_host();
    if (!ok && errno == EPERM) /* root in a container, of which the master has warned */
        return true;
    ok = ok || error_from_errno(err, "cannot make a mount namespace for the job");
    LIST_FOREACH_TEXT (directory, directories)
        ok = ok && (make_private(directory, sandbox, err) || error_prefix(err, "MOUNT_UNDER_SCRATCH"));
    ok = ok && (!job->hides_gpus || hide_other_gpus(job->gpus, err));
    if (ok && (view->fd = open_own_namespace()) < 0)
        ok = error_from_errno(err, "cannot keep the job's mount namespace");
    return_to(host);
    return ok;
}

bool view_prepare(struct view *view, const struct job_order *job, struct sandbox *sandbox, struct error *err)
{
    AUTO_BUFFER struct buffer wish = {0};
    LIST_FOREACH_TEXT (directory, job->private_directories)
        if (!is_needed(directory, job, sandbox_path(sandbox)))
            buffer_add_item(&wish, directory);
    size_t directories_size = wish.size;
    buffer_printf(&wish, "%" PRId64 " %d ", sandbox_generation(sandbox), job->hides_gpus);
    buffer_add(&wish, job->gpus.data, job->gpus.size);
    if (wish.size == view->wish.size && memcmp(wish.data, view->wish.data, wish.size) == 0)
        return true;
    view_release(view);
    if ((directories_size || job->hides_gpus) && privilege_is_held() &&
        !make(view, (struct bytes){wish.data, directories_size}, job, sandbox, err))
        return false;
    buffer_add(&view->wish, wish.data, wish.size);
    return true;
}

void view_release(struct view *view)
{
    fd_release(&view->fd);
    buffer_release(&view->wish);
}
