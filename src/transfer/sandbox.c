/* sandbox.c: the sink for input, and the two conversations. Only files and directories are ever made in a
 * sandbox, and before its job runs, so no name can lead out of it. */
#include "transfer/sandbox.h"

#include <errno.h>

#include "base/file.h"
#include "transfer/disk.h"
#include "transfer/manifest.h"
#include "transfer/name.h"
#include "transfer/receiver.h"
#include "transfer/sender.h"

struct sandbox_sink {
    struct sink sink;
    const char *sandbox;
    struct buffer *manifest;

    /* The file being written. */
    char *path, *name;
    int fd;
};

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    AUTO_FREE char *path = path_join(((struct sandbox_sink *)sink)->sandbox, name);
    return directory_make(path, mode, err);
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct sandbox_sink *self = (struct sandbox_sink *)sink;
    free(self->path);
    free(self->name);
    self->path = path_join(self->sandbox, file->name);
    self->name = xstrdup(file->name);

    self->fd = disk_create(self->path, file->mode);
    if (self->fd < 0 && errno == ENOENT) {
        AUTO_FREE char *parent = xstrdup(file->name);
        if (name_cut_last(parent) && !add_directory(sink, parent, 0755, err))
            return false;
        self->fd = disk_create(self->path, file->mode);
    }
    *fd = self->fd;
    *label = self->path;
    return self->fd >= 0 || error_from_errno(err, "cannot write '%s'", self->path);
}

static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    struct sandbox_sink *self = (struct sandbox_sink *)sink;
    AUTO_FD int fd = fd_take(&self->fd);
    return !is_whole || (manifest_add(self->manifest, self->name, fd) && close(fd_take(&fd)) == 0) ||
           error_from_errno(err, "cannot write '%s'", self->path);
}

bool sandbox_fetch_input(struct transfer *transfer, struct job_id job, uint64_t attempt, const char *sandbox,
                         struct buffer *manifest, struct error *err)
{
    struct sandbox_sink sink = {{add_directory, begin_file, end_file}, sandbox, manifest, .fd = -1};
    struct receiver receiver = {.transfer = transfer, .sink = &sink.sink, .max_bytes = INT64_MAX};
    bool ok = channel_send(transfer->channel, MSG(transfer_begin, .job = job, .attempt = attempt), err) &&
              receiver_run(&receiver, err);
    fd_release(&sink.fd);
    free(sink.path);
    free(sink.name);
    manifest_seal(manifest);
    return ok;
}

bool sandbox_return_output(struct transfer *transfer, struct job_id job, uint64_t attempt,
                           const struct listing *listing, struct error *err)
{
    struct channel *channel = transfer->channel;
    if (!channel_send(channel, MSG(transfer_begin, .output = true, .job = job, .attempt = attempt), err) ||
        !sender_send(transfer, listing, INT64_MAX, err) || !channel_send(channel, MSG(ok), err))
        return false;
    const struct message *verdict = channel_receive(channel, err);
    if (!verdict)
        return false;

    /* Trouble with a file means nothing if the attempt is void, or if the transfer is to be tried again. */
    if (verdict->type == MSG_FAILURE &&
        (verdict->failure.kind == ERROR_DENIED || verdict->failure.kind == ERROR_UNAVAILABLE))
        transfer->has_trouble = false;
    return transfer_take_verdict(transfer, verdict) || message_unexpected(verdict, err);
}
