#include "base/log.h"

#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"

enum {
    LONGEST_LINE = 4096
};

/* A process has one log, and passing it to every function would buy nothing. */
static struct {
    pthread_mutex_t lock;
    int fd;
    char *path;
    int64_t max_bytes;
    atomic_bool verbose;
} sink = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDERR_FILENO};

static bool reopen(const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    if (sink.fd != STDERR_FILENO)
        (void)close(sink.fd);
    sink.fd = fd;
    return true;
}

bool log_open(const char *path, int64_t max_bytes, bool verbose, struct error *err)
{
    pthread_mutex_lock(&sink.lock);
    bool opened = reopen(path) || error_from_errno(err, "cannot open log '%s'", path);
    if (opened) {
        free(sink.path);
        sink.path = xstrdup(path);
        sink.max_bytes = max_bytes;
    }
    sink.verbose = verbose;
    pthread_mutex_unlock(&sink.lock);
    return opened;
}

static void rotate_if_full(void)
{
    if (!sink.path || sink.max_bytes <= 0 || lseek(sink.fd, 0, SEEK_END) < sink.max_bytes)
        return;
    AUTO_FREE char *old = xasprintf("%s.old", sink.path);
    (void)rename(sink.path, old);
    (void)reopen(sink.path);
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const labels[] = {"", "", "WARNING: ", "ERROR: "};
    if (level == LOG_LEVEL_DEBUG && !sink.verbose)
        return;

    struct timespec now;
    struct tm local;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    char line[LONGEST_LINE];
    size_t size = strftime(line, sizeof line, "%F %T", localtime_r(&now.tv_sec, &local));
    size +=
        (size_t)snprintf(line + size, sizeof line - size, ".%03ld %s", now.tv_nsec / 1000000, labels[level]);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(line + size, sizeof line - size, format, args);
    va_end(args);
    for (; line[size]; size++)
        if (iscntrl((unsigned char)line[size]))
            line[size] = ' ';
    line[size++] = '\n';

    pthread_mutex_lock(&sink.lock);
    rotate_if_full();
    (void)fd_write_all(sink.fd, line, size);
    pthread_mutex_unlock(&sink.lock);
}
