#include "dagman/reports/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"

bool appended_file_flush(struct appended_file *file, struct error *err)
{
    if (!file->pending.size)
        return true;
    if (!file->is_open) {
        file->fd = open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        file->is_open = file->fd >= 0;
    }
    bool was_failing = file->is_failing;
    file->is_failing = !file->is_open || !fd_write_all(file->fd, file->pending.data, file->pending.size);
    buffer_truncate(&file->pending, 0);
    return !file->is_failing || was_failing || error_from_errno(err, "cannot write '%s'", file->path);
}

void appended_file_release(struct appended_file *file)
{
    if (file->is_open)
        fd_release(&file->fd);
    buffer_release(&file->pending);
}

bool file_print_anew(const char *path, file_printer *print, const void *context, struct error *err)
{
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return S_ISCHR(old.st_mode) /* such as /dev/null */ ||
               error_set(err, ERROR_INVALID, "cannot write '%s': it is not a regular file", path);
    AUTO_FREE char *draft = xasprintf("%s.%d.tmp", path, (int)getpid());
    (void)unlink(draft);
    FILE *out = fopen(draft, "wxe");
    if (!out)
        return error_from_errno(err, "cannot write '%s'", path);
    print(context, out);
    bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole && rename(draft, path) == 0)
        return true;
    error_fill_from_errno(err, "cannot write '%s'", path);
    (void)unlink(draft);
    return false;
}

struct time_text time_text_of(int64_t seconds)
{
    struct time_text result = {""};
    struct tm local = {0};
    (void)localtime_r(&(time_t){seconds}, &local);
    (void)strftime(result.text, sizeof result.text, "%a %b %e %H:%M:%S %Y", &local);
    return result;
}
