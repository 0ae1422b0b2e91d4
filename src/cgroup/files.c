#include "cgroup/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>

#include "base/file.h"

enum {
    LONGEST_PID_LIST = 64 << 20,
    OPEN_DIRECTORIES = 8
};

int64_t figure_in(const char *text, const char *name)
{
    for (const char *line = text; *line; line += *line == '\n') {
        const char *rest = text_after(line, name ?: "");
        if (rest && (!name || *rest == ' ' || *rest == '\t'))
            return strtoll(rest, NULL, 10);
        line = strchrnul(line, '\n');
    }
    return -1;
}

bool kernel_file_write(const char *directory, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

bool cgroup_directory_list(const char *directory, struct strings *pids)
{
    AUTO_FREE char *path = path_join(directory, "cgroup.procs");
    AUTO_BUFFER struct buffer list = {0};
    bool is_read = file_read(path, LONGEST_PID_LIST, &list, &(struct error){0});
    strings_split(pids, buffer_text(&list), "\n");
    return is_read;
}

static int remove_if_directory(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)place;
    if (kind == FTW_DP || kind == FTW_DNR)
        (void)rmdir(path);
    return 0;
}

bool cgroup_directory_remove(const char *directory)
{
    if (rmdir(directory) == 0 || errno == ENOENT)
        return true;
    (void)nftw(directory, remove_if_directory, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return access(directory, F_OK) < 0;
}
