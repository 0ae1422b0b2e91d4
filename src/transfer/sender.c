/* sender.c: a file goes as its descriptor if the channel is local, and otherwise in chunks. */
#include "transfer/sender.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    CHUNK_BYTES = 128 << 10,
    VERSION_BYTES = 128,
    /* A change is sure to move a file's times once they are this old: two ticks of the coarsest clock that
     * gives fractions of a second, and of the coarsest that does not. */
    SETTLED_MS = 20,
    SETTLED_COARSELY_MS = 4000,
};

static bool send_chunks(struct transfer *transfer, int fd, const char *path,
                        const struct msg_transfer_file *header, struct error *err)
{
    int64_t offset = header->offset, end = offset + header->size;
    AUTO_FREE char *chunk = xmalloc((size_t)MIN(header->size, CHUNK_BYTES));
    for (ssize_t got = 1; offset < end && got > 0; offset += got) {
        got = TEMP_FAILURE_RETRY(pread(fd, chunk, (size_t)MIN(end - offset, CHUNK_BYTES), offset));
        if (got < 0)
            error_from_errno(err, "cannot read '%s'", path);
        else if (got == 0)
            error_set(err, ERROR_INVALID, "'%s' shrank while it was being transferred", path);
        if (got <= 0)
            transfer_note_trouble(transfer, err);

        struct bytes bytes = {chunk, (size_t)MAX(got, 0)};
        transfer->moved_bytes += (int64_t)bytes.size;
        if (!channel_send(transfer->channel, MSG(transfer_data, .bytes = bytes), err) ||
            !transfer_advance(transfer, err))
            return false;
    }
    return true;
}

static bool send_contents(struct transfer *transfer, const struct listing_entry *entry, int fd,
                          struct msg_transfer_file header, struct error *err)
{
    header.name = entry->name;
    header.mode = entry->mode & ACCESSPERMS;
    header.is_saved = entry->is_saved;
    header.has_fd =
        header.size >= TRANSFER_SIZEABLE_BYTES && !header.offset && channel_is_local(transfer->channel);
    if (header.has_fd) {
        transfer->moved_bytes += header.size;
        return channel_send_with_fd(transfer->channel, MSG_FROM(transfer_file, header), fd, err);
    }
    return channel_send(transfer->channel, MSG_FROM(transfer_file, header), err) &&
           (!header.size || send_chunks(transfer, fd, entry->path, &header, err));
}

/* Opening is also what makes NFS ask its server for the file's times. -1 after trouble. */
static int open_entry(struct transfer *transfer, const struct listing_entry *entry, struct stat *st)
{
    AUTO_FD int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0 && fstat(fd, st) == 0)
        return fd_take(&fd);
    struct error trouble;
    error_from_errno(&trouble, "cannot read '%s'", entry->path);
    transfer_note_trouble(transfer, &trouble);
    return -1;
}

/* Returns false if the file could still change and keep this version. */
static bool read_version(const struct stat *st, char version[VERSION_BYTES])
{
    (void)snprintf(version, VERSION_BYTES, "%jx %jx %jx %jx.%lx %jx.%lx", (uintmax_t)st->st_dev,
                   (uintmax_t)st->st_ino, (uintmax_t)st->st_size, (uintmax_t)st->st_mtim.tv_sec,
                   st->st_mtim.tv_nsec, (uintmax_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec);
    int64_t changed_ms = (int64_t)st->st_ctim.tv_sec * 1000 + st->st_ctim.tv_nsec / 1000000;
    return clock_wall_ms() - changed_ms > (st->st_ctim.tv_nsec ? SETTLED_MS : SETTLED_COARSELY_MS);
}

static bool is_worth_offering(const struct sender *sender, const struct listing_entry *entry)
{
    return sender->makes_offers && !entry->is_saved && entry->size >= TRANSFER_SIZEABLE_BYTES;
}

bool sender_send_entry(struct sender *sender, const struct listing_entry *entry, uint64_t number,
                       struct error *err)
{
    struct transfer *transfer = sender->transfer;
    mode_t mode = entry->mode & ACCESSPERMS;
    if (!transfer_advance(transfer, err))
        return false;
    if (S_ISDIR(entry->mode))
        return channel_send(transfer->channel, MSG(transfer_directory, .name = entry->name, .mode = mode),
                            err);

    struct stat st;
    AUTO_FD int fd = open_entry(transfer, entry, &st);
    if (fd < 0)
        return true;
    /* The limit on input is the user's, and says nothing of a checkpoint. */
    if (!entry->is_saved && !transfer_has_room(transfer, entry->path, st.st_size, sender->max_bytes, err)) {
        transfer_note_trouble(transfer, err);
        return true;
    }
    transfer_count_file(transfer, st.st_size);

    char version[VERSION_BYTES];
    if (!is_worth_offering(sender, entry) || !read_version(&st, version))
        return send_contents(transfer, entry, fd, (struct msg_transfer_file){.size = st.st_size}, err);
    sender->offer_count++;
    return channel_send(transfer->channel,
                        MSG(transfer_offer, .number = number, .name = entry->name, .mode = mode,
                            .size = st.st_size, .version = version),
                        err);
}

bool sender_send(struct sender *sender, const struct listing *listing, struct error *err)
{
    for (size_t i = 0; i < listing->entries.count && !transfer_is_futile(sender->transfer); i++)
        if (!sender_send_entry(sender, &listing->entries.items[i], i, err))
            return false;
    /* A listing that was cancelled is short, and must not pass for a whole one. */
    return transfer_advance(sender->transfer, err);
}

bool sender_send_wanted(struct transfer *transfer, const struct listing_entry *entry, struct error *err)
{
    struct stat st;
    AUTO_FD int fd = open_entry(transfer, entry, &st);
    if (fd < 0)
        return true;
    char version[VERSION_BYTES];
    (void)read_version(&st, version);
    return send_contents(transfer, entry, fd,
                         (struct msg_transfer_file){.size = st.st_size, .version = version}, err);
}

bool sender_send_tail(struct transfer *transfer, const struct listing_entry *entry, int64_t *offset,
                      struct error *err)
{
    struct stat st;
    AUTO_FD int fd = open_entry(transfer, entry, &st);
    if (fd < 0)
        return true;
    int64_t from = *offset <= st.st_size ? *offset : 0;
    *offset = st.st_size;
    return send_contents(transfer, entry, fd,
                         (struct msg_transfer_file){.size = st.st_size - from, .offset = from}, err);
}

int64_t sender_unoffered_bytes(const struct sender *sender, const struct listing *listing)
{
    int64_t bytes = 0;
    VEC_FOREACH (entry, &listing->entries)
        if (!is_worth_offering(sender, entry))
            bytes += MIN(entry->size, INT64_MAX - bytes);
    return bytes;
}
