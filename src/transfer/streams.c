/* streams.c: the sink for streamed output. */
#include "transfer/streams.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "transfer/destination.h"
#include "transfer/disk.h"

static bool refuse(const char *name, struct error *err)
{
    return error_set(err, ERROR_INVALID, "the machine sent '%s', which is not a stream of the job's", name);
}

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    (void)sink, (void)mode;
    return refuse(name, err);
}

static bool is_streamed(const struct plan *plan, const char *name)
{
    for (size_t i = 0; i < PLAN_STREAMS; i++)
        if (plan->streamed[i] && text_equal(plan->streamed[i], name))
            return true;
    return false;
}

static bool make_parents(const struct plan *plan, const char *path, struct error *err)
{
    struct stat st;
    AUTO_FREE char *existing = destination_existing_parent(plan, path, &st, err);
    AUTO_FREE char *parent = destination_parent(path);
    return existing && directory_make(parent, 0755, err);
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct streams *streams = (struct streams *)sink;
    AUTO_DESTINATION struct destination to = {0};
    streams_release(streams);
    if (!(is_streamed(streams->plan, file->name) || refuse(file->name, err)) ||
        !destination_find(streams->plan, file->name, &to, err) ||
        (!to.exists && !make_parents(streams->plan, to.path, err)))
        return false;
    if (destination_is_event_log(streams->plan, &to))
        return true;

    *label = streams->path = TAKE(to.path);
    streams->end = file->offset + file->size;
    /* A pipe that nobody reads fails, rather than keeping the job from ever ending. */
    streams->fd =
        open(streams->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, file->mode | S_IWUSR);
    if (streams->fd < 0 || fcntl(streams->fd, F_SETFL, 0) < 0 ||
        (lseek(streams->fd, file->offset, SEEK_SET) < 0 && errno != ESPIPE))
        return error_from_errno(err, "cannot write '%s'", streams->path);
    *fd = streams->fd;
    return true;
}

static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    struct streams *streams = (struct streams *)sink;
    AUTO_FD int fd = fd_take(&streams->fd);
    if (!is_whole)
        return true;
    if ((ftruncate(fd, streams->end) < 0 && errno != EINVAL) || (streams->syncs && !disk_sync(fd)) ||
        close(fd_take(&fd)) < 0)
        return error_from_errno(err, "cannot write '%s'", streams->path);
    AUTO_FREE char *parent = destination_parent(streams->path);
    return !streams->syncs || disk_sync_directory(parent, err);
}

struct streams streams_of(const struct plan *plan, bool syncs)
{
    return (struct streams){
        .sink = {.add_directory = add_directory, .begin_file = begin_file, .end_file = end_file},
        .plan = plan,
        .syncs = syncs,
        .fd = -1};
}

void streams_release(struct streams *streams)
{
    fd_release(&streams->fd);
    free(TAKE(streams->path));
}
