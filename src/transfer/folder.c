/* folder.c: the plainest sink. */
#include "transfer/folder.h"

#include <errno.h>

#include "base/file.h"
#include "transfer/disk.h"
#include "transfer/name.h"

struct folder folder_of(const char *root)
{
    return (struct folder){.sink = {.add_directory = folder_add_directory,
                                    .begin_file = folder_begin_file,
                                    .end_file = folder_end_file},
                           .root = root,
                           .fd = -1};
}

void folder_release(struct folder *folder)
{
    fd_release(&folder->fd);
    free(TAKE(folder->path));
    free(TAKE(folder->name));
}

bool folder_add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    AUTO_FREE char *path = path_join(((struct folder *)sink)->root, name);
    return directory_make(path, mode, err);
}

bool folder_make_parents(const char *root, const char *name, struct error *err)
{
    AUTO_FREE char *path = path_join(root, name);
    return !strchr(name, '/') || !name_cut_last(path) || directory_make(path, 0755, err);
}

bool folder_begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct folder *folder = (struct folder *)sink;
    folder_release(folder);
    folder->path = path_join(folder->root, file->name);
    folder->name = xstrdup(file->name);

    mode_t mode = file->mode | S_IRUSR;
    folder->fd = disk_create(folder->path, mode);
    if (folder->fd < 0 && errno == ENOENT) {
        if (!folder_make_parents(folder->root, file->name, err))
            return false;
        folder->fd = disk_create(folder->path, mode);
    }
    *fd = folder->fd;
    *label = folder->path;
    return folder->fd >= 0 || error_from_errno(err, "cannot write '%s'", folder->path);
}

bool folder_end_file(struct sink *sink, bool is_whole, struct error *err)
{
    struct folder *folder = (struct folder *)sink;
    if (close(fd_take(&folder->fd)) == 0 && is_whole)
        return true;
    bool is_as_expected = !is_whole || error_from_errno(err, "cannot write '%s'", folder->path);
    (void)unlink(folder->path);
    return is_as_expected;
}
