/* sender.c: a file goes as its descriptor if the channel is local, and otherwise in chunks. */
#include "transfer/sender.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    CHUNK_BYTES = 128 << 10,
    /* Smaller files share a write with their neighbours, which costs less than passing each descriptor. */
    DESCRIPTOR_FROM_BYTES = 32 << 10,
};

static bool send_chunks(struct transfer *transfer, int fd, const char *path, int64_t size, struct error *err)
{
    AUTO_FREE char *chunk = xmalloc((size_t)MIN(size, CHUNK_BYTES));
    for (ssize_t got = 1; size > 0 && got > 0; size -= got) {
        got = TEMP_FAILURE_RETRY(read(fd, chunk, (size_t)MIN(size, CHUNK_BYTES)));
        if (got < 0)
            error_from_errno(err, "cannot read '%s'", path);
        else if (got == 0)
            error_set(err, ERROR_INVALID, "'%s' shrank while it was being transferred", path);
        if (got <= 0)
            transfer_note_trouble(transfer, err);

        struct bytes bytes = {chunk, (size_t)MAX(got, 0)};
        if (!channel_send(transfer->channel, MSG(transfer_data, .bytes = bytes), err) ||
            !transfer_advance(transfer, err))
            return false;
    }
    return true;
}

static bool send_file(struct transfer *transfer, const struct listing_entry *entry, int64_t max_bytes,
                      struct error *err)
{
    AUTO_FD int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat st;
    bool is_open = (fd >= 0 && fstat(fd, &st) == 0) || error_from_errno(err, "cannot read '%s'", entry->path);
    if (!is_open || !transfer_has_room(transfer, entry->path, st.st_size, max_bytes, err)) {
        transfer_note_trouble(transfer, err);
        return true;
    }
    transfer->bytes += st.st_size;

    bool has_fd = st.st_size >= DESCRIPTOR_FROM_BYTES && channel_is_local(transfer->channel);
    const struct message *header = MSG(transfer_file, .name = entry->name, .mode = entry->mode & ACCESSPERMS,
                                       .size = st.st_size, .has_fd = has_fd);
    if (has_fd)
        return channel_send_with_fd(transfer->channel, header, fd, err);
    return channel_send(transfer->channel, header, err) &&
           (!st.st_size || send_chunks(transfer, fd, entry->path, st.st_size, err));
}

static bool send_directory(struct transfer *transfer, const struct listing_entry *entry, struct error *err)
{
    return channel_send(transfer->channel,
                        MSG(transfer_directory, .name = entry->name, .mode = entry->mode & ACCESSPERMS), err);
}

bool sender_send(struct transfer *transfer, const struct listing *listing, int64_t max_bytes,
                 struct error *err)
{
    for (size_t i = 0; i < listing->entries.count && !transfer_is_futile(transfer); i++) {
        const struct listing_entry *entry = &listing->entries.items[i];
        if (!transfer_advance(transfer, err) ||
            !(S_ISDIR(entry->mode) ? send_directory(transfer, entry, err)
                                   : send_file(transfer, entry, max_bytes, err)))
            return false;
    }
    /* A listing that was cancelled is short, and must not pass for a whole one. */
    return transfer_advance(transfer, err);
}
