/* log_file.c: appending events, and finding out after a crash which of them are there. */
#include "agent/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "transfer/disk.h"

#define EVENT_END "\n...\n"

enum {
    EVENT_END_SIZE = sizeof EVENT_END - 1,
    READ_BYTES = 64 << 10,
};

/* A pipe that nobody reads fails at once, since it would keep the thread even after it was deleted. */
static int open_log(const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0644);
    bool is_leased = fd < 0 && errno == EWOULDBLOCK;
    return is_leased ? open(path, flags | O_CLOEXEC | O_NOCTTY, 0644) : fd;
}

bool log_file_append(const char *path, struct bytes events, int64_t *end, struct error *err)
{
    AUTO_FD int fd = open_log(path, O_WRONLY | O_APPEND | O_CREAT);
    if (fd < 0)
        return error_from_errno(err, "cannot open the event log '%s'", path);
    if (fd_write_all(fd, events.data, events.size)) {
        off_t offset = lseek(fd, 0, SEEK_CUR);
        if (close(fd_take(&fd)) == 0) {
            *end = MAX(offset, 0);
            return true;
        }
    }
    return error_from_errno(err, "cannot write the event log '%s'", path);
}

/* The size of the first event, or 0 if there is no whole one. */
static size_t event_size(struct bytes text)
{
    const char *end = memmem(text.data, text.size, EVENT_END, EVENT_END_SIZE);
    return end ? (size_t)(end - text.data) + EVENT_END_SIZE : 0;
}

static struct bytes after(struct bytes text, size_t size)
{
    return (struct bytes){text.data + size, text.size - size};
}

static bool starts_with(struct bytes text, struct bytes start)
{
    return start.size <= text.size && memcmp(text.data, start.data, start.size) == 0;
}

struct search {
    int fd;
    struct bytes missing; /* the events that have not been found */
    int64_t end;          /* of the last one that has */
    int64_t offset;       /* of the next read */
    struct buffer text;   /* what has been read since the last whole event */
};

/* 0 at the end of the file. */
static ssize_t read_more(struct search *search)
{
    char *room = buffer_reserve(&search->text, READ_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(pread(search->fd, room, READ_BYTES, search->offset));
    if (got > 0) {
        buffer_commit(&search->text, (size_t)got);
        search->offset += got;
    }
    return got;
}

/* An offset means nothing in a log that was replaced after it was noted. Such a log has no event ending
 * there, or begins with one of ours; and then those before that one went to the old log. */
static bool choose_start(struct search *search, int64_t synced_offset)
{
    if (synced_offset < EVENT_END_SIZE)
        return true;
    if (read_more(search) < 0)
        return false;
    struct bytes first = {search->text.data, event_size(buffer_bytes(&search->text))};
    struct bytes rest = search->missing;
    for (size_t size; first.size && (size = event_size(rest)); rest = after(rest, size)) {
        if (starts_with(rest, first)) {
            search->missing = rest;
            return true;
        }
    }
    char before[EVENT_END_SIZE];
    if (pread(search->fd, before, sizeof before, synced_offset - EVENT_END_SIZE) == EVENT_END_SIZE &&
        memcmp(before, EVENT_END, sizeof before) == 0) {
        buffer_truncate(&search->text, 0);
        search->offset = synced_offset;
    }
    return true;
}

/* Ours may follow something that another writer left unfinished, so only the end of an event is compared. */
static void match_whole_events(struct search *search)
{
    struct bytes text = buffer_bytes(&search->text);
    size_t wanted = event_size(search->missing);
    for (size_t size; wanted && (size = event_size(text)); text = after(text, size)) {
        if (size >= wanted && memcmp(text.data + size - wanted, search->missing.data, wanted) == 0) {
            search->end = search->offset - (int64_t)(text.size - size);
            search->missing = after(search->missing, wanted);
            wanted = event_size(search->missing);
        }
    }
    size_t kept = MIN(text.size, wanted + EVENT_END_SIZE);
    buffer_drop_front(&search->text, search->text.size - kept);
}

static bool find_events(struct search *search, int64_t synced_offset)
{
    struct stat st;
    if (fstat(search->fd, &st) < 0)
        return false;
    if (!S_ISREG(st.st_mode))
        return true;
    if (!choose_start(search, synced_offset))
        return false;
    ssize_t got;
    do
        match_whole_events(search);
    while ((got = search->missing.size ? read_more(search) : 0) > 0);
    return got == 0;
}

bool log_file_replay(const char *path, struct bytes events, int64_t synced_offset, int64_t *end,
                     struct error *err)
{
    AUTO_FD int fd = open_log(path, O_RDONLY);
    struct search search = {.fd = fd, .missing = events};
    bool searched = fd >= 0 ? find_events(&search, synced_offset) : errno == ENOENT || errno == ENOTDIR;
    AUTO_BUFFER struct buffer tail = search.text;
    if (!searched)
        return error_from_errno(err, "cannot read the event log '%s'", path);
    if (events.size && !search.missing.size) {
        *end = search.end;
        return true;
    }
    if (starts_with(search.missing, buffer_bytes(&tail)))
        return log_file_append(path, after(search.missing, tail.size), end, err);

    /* The unfinished text is not ours: end it, or readers would lose our first event in it. */
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, &EVENT_END[tail.data[tail.size - 1] == '\n']);
    buffer_add(&text, search.missing.data, search.missing.size);
    return log_file_append(path, buffer_bytes(&text), end, err);
}

bool log_file_sync(const char *path, bool is_new, struct error *err)
{
    AUTO_FD int fd = open_log(path, O_WRONLY);
    if (fd < 0 && (errno == ENOENT || errno == ENXIO))
        return true;
    if (fd < 0 || !disk_sync(fd))
        return error_from_errno(err, "cannot sync the event log '%s'", path);
    AUTO_FREE char *copy = xstrdup(path);
    return !is_new || disk_sync_directory(dirname(copy), err);
}

/* A log that cannot be rotated is only too long, so failures are passed over. */
void log_file_rotate(const char *path, int64_t size, int64_t kept)
{
    struct stat log;
    if (stat(path, &log) < 0 || log.st_size < size || !log_file_sync(path, false, &(struct error){0}))
        return;
    for (int64_t age = kept; age > 0; age--) {
        AUTO_FREE char *newer = age > 1 ? xasprintf("%s.%lld", path, (long long)age - 1) : xstrdup(path);
        AUTO_FREE char *older =
            kept > 1 ? xasprintf("%s.%lld", path, (long long)age) : xasprintf("%s.old", path);
        (void)rename(newer, older);
    }
}
