#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"

enum {
    READ_SIZE = 64 * 1024
};

void fd_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

size_t fd_limit(void)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit); /* it fails only on bad arguments */
    return limit.rlim_cur;
}

bool fd_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool fd_read_all(int fd, const char *name, size_t limit, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, READ_SIZE), READ_SIZE));
        if (got == 0)
            return true;
        if (got < 0) {
            buffer_truncate(out, start);
            return error_from_errno(err, "cannot read '%s'", name);
        }
        buffer_commit(out, (size_t)got);
        if (out->size - start > limit) {
            buffer_truncate(out, start);
            return error_set(err, ERROR_LIMIT, "'%s' is too large: the limit is %zu bytes", name, limit);
        }
    }
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot open '%s'", path);
    return fd_read_all(fd, path, limit, out, err);
}

bool file_replace(const char *path, struct bytes contents, mode_t mode, struct error *err)
{
    AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
    AUTO_FD int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot create '%s'", path);
    if (fchmod(fd, mode) < 0 || !fd_write_all(fd, contents.data, contents.size) || fsync(fd) < 0 ||
        rename(draft, path) < 0) {
        error_from_errno(err, "cannot write '%s'", path);
        (void)unlink(draft);
        return false;
    }
    AUTO_FD int directory = open(dirname(draft), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || fsync(directory) < 0)
        return error_from_errno(err, "cannot sync the directory of '%s'", path);
    return true;
}

bool directory_make(const char *path, mode_t mode, struct error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT && *path) {
        AUTO_FREE char *copy = xstrdup(path);
        if (!directory_make(dirname(copy), 0755, err))
            return false;
        if (mkdir(path, mode) == 0 || errno == EEXIST)
            return true;
    }
    return error_from_errno(err, "cannot create directory '%s'", path);
}

bool directory_list(const char *path, struct strings *names)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    for (const struct dirent *entry; (errno = 0, entry = readdir(directory));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strings_add(names, entry->d_name);
    int failure = errno;
    (void)closedir(directory);
    strings_sort(names);
    errno = failure;
    return !failure;
}

bool directory_remove(const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return false;
    int failure = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D && remove(entry->fts_path) < 0 && errno != ENOENT && !failure)
            failure = errno;
    (void)fts_close(walk);
    errno = failure;
    return !failure;
}

char *path_join(const char *directory, const char *name)
{
    size_t length = strlen(directory);
    if (*name == '/' || !length)
        return xstrdup(name);
    return xasprintf("%s%s%s", directory, directory[length - 1] == '/' ? "" : "/", name);
}

bool path_is_within(const char *path, const char *directory)
{
    const char *rest = text_after(path, directory);
    return rest && (!*rest || *rest == '/');
}

char *path_beside_program(const char *name)
{
    /* Not realpath: the link must still read after an upgrade has replaced the program. */
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return xstrdup(name);
    return path_join(dirname(program), name);
}
