#include "job_files/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    LOOK_EVERY_MS = 200,
    MOST_FILES = 64
};

struct followed {
    int fd;
    off_t offset;
};

struct tail {
    struct followed files[MOST_FILES];
    size_t count;
};

static void tail_release(struct tail *tail)
{
    for (size_t i = 0; i < tail->count; i++)
        fd_release(&tail->files[i].fd);
}

static char *path_of_descriptor(int fd)
{
    return xasprintf("/proc/self/fd/%d", fd);
}

static bool locate(int fd, char place[PATH_MAX])
{
    AUTO_FREE char *link = path_of_descriptor(fd);
    ssize_t length = readlink(link, place, PATH_MAX - 1);
    place[length > 1 ? length : 0] = '\0'; /* the root is empty, since no directory may end with a slash */
    return length > 0;
}

/* The name is followed once, and what it led to is judged before it is opened, so a job gains nothing by
 * changing its links meanwhile. Linux has openat2 for this only since 5.6. */
static int open_inside(const char *directory, const char *name, bool is_trusted)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    AUTO_FD int top = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0 || is_trusted)
        return top < 0 ? -1 : openat(top, name, flags);
    AUTO_FD int found = openat(top, name, O_PATH | O_CLOEXEC);
    char top_place[PATH_MAX], found_place[PATH_MAX];
    if (found < 0 || !locate(top, top_place) || !locate(found, found_place))
        return -1;
    AUTO_FREE char *again = path_of_descriptor(found);
    errno = EXDEV;
    return path_is_within(found_place, top_place) ? open(again, flags) : -1;
}

static bool add_file(struct tail *tail, const struct msg_serve_tail *job, const char *word,
                     int64_t most_bytes, struct error *err)
{
    const char *named = text_after(word, TAIL_NAMED);
    bool is_error = text_equal(word, TAIL_ERROR);
    const char *name = named ?: is_error ? job->error : job->output;
    if (!*name && !named)
        return error_set(err, ERROR_NOT_FOUND, "the job keeps no %s: its submit file names none",
                         is_error ? "error" : "output");
    bool is_in_sandbox = text_equal(job->directory, job->sandbox) && *name != '/';
    AUTO_FD int fd = open_inside(job->directory, name, !named && !is_in_sandbox);
    struct stat file;
    if (fd < 0 && errno == EXDEV)
        return error_set(err, ERROR_DENIED, "'%s' leads outside the job's directory", name);
    if (fd < 0 || fstat(fd, &file) < 0)
        return error_from_errno(err, "cannot read '%s' in the job's directory", name);
    if (!S_ISREG(file.st_mode))
        return error_set(err, ERROR_INVALID, "'%s' is not a regular file", name);
    tail->files[tail->count++] =
        (struct followed){fd_take(&fd), file.st_size - MIN(file.st_size, most_bytes)};
    return true;
}

/* Only as far as the file went when it was looked at, so that a fast writer does not hold up the others. */
static bool send_news(struct line *line, struct followed *file, int64_t most_bytes)
{
    struct stat now;
    if (fstat(file->fd, &now) < 0)
        return true;
    if (now.st_size < file->offset)
        file->offset = 0;
    off_t end = file->offset + MIN(now.st_size - file->offset, most_bytes);
    char data[PARCEL_DATA_BYTES];
    while (file->offset < end) {
        ssize_t got = pread(file->fd, data, MIN(sizeof data, (size_t)(end - file->offset)), file->offset);
        if (got <= 0)
            break;
        if (!line_send(line, (struct parcel){.kind = PARCEL_DATA, .bytes = {data, (size_t)got}}))
            return false;
        file->offset += got;
    }
    return true;
}

bool tail_serve(struct line *line, const struct msg_serve_tail *job, struct error *err)
{
    struct parcel request;
    AUTO_STRINGS struct strings words = {0};
    if (!line_expect(line, PARCEL_REQUEST, &request, err))
        return false;
    parcel_read_words(request.bytes, &words);
    if (!words.count || words.count > 1 + MOST_FILES || request.number < 0)
        return error_set(err, ERROR_LIMIT, "at most %d files can be tailed at once", MOST_FILES);
    __attribute__((cleanup(tail_release))) struct tail tail = {0};
    for (size_t i = 1; i < words.count; i++)
        if (!add_file(&tail, job, words.items[i], request.number, err))
            return false;

    bool follows = text_equal(words.items[0], "follow");
    for (;;) {
        bool is_last = !follows || access(job->sandbox, F_OK) < 0;
        for (size_t i = 0; i < tail.count; i++)
            is_last |= !send_news(line, &tail.files[i], follows ? INT64_MAX : request.number);
        if (is_last || poll(&(struct pollfd){.fd = line->fd, .events = POLLIN}, 1, LOOK_EVERY_MS) > 0)
            return true;
    }
}
