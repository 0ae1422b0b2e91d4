#include "cgroup/process.h"

#include "base/file.h"
#include "cgroup/files.h"

enum {
    LONGEST_PROC_FILE = 16 << 20
};

/* The mounts are our own, since it is we who will use the paths. */
static bool read_whereabouts(pid_t pid, struct buffer *membership, struct buffer *mounts, struct error *err)
{
    AUTO_FREE char *path = pid ? xasprintf("/proc/%d/cgroup", pid) : xstrdup("/proc/self/cgroup");
    return file_read(path, LONGEST_PROC_FILE, membership, err) &&
           file_read("/proc/self/mountinfo", LONGEST_PROC_FILE, mounts, err);
}

bool cgroup_place_of(pid_t pid, struct cgroup_place *place, struct error *err)
{
    AUTO_BUFFER struct buffer membership = {0}, mounts = {0};
    return read_whereabouts(pid, &membership, &mounts, err) &&
           cgroup_place_find(buffer_text(&membership), buffer_text(&mounts), place, err);
}

bool cgroup_directories_of(pid_t pid, struct strings *directories, struct error *err)
{
    AUTO_BUFFER struct buffer membership = {0}, mounts = {0};
    if (!read_whereabouts(pid, &membership, &mounts, err))
        return false;
    cgroup_directories_find(buffer_text(&membership), buffer_text(&mounts), directories);
    return true;
}

bool cgroup_directories_enter(const struct strings *directories, struct error *err)
{
    VEC_FOREACH (directory, directories)
        if (!kernel_file_write(*directory, "cgroup.procs", "0"))
            return error_from_errno(err, "cannot move to the cgroup '%s'", *directory);
    return true;
}
