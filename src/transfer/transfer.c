/* transfer.c: trouble, limits and verdicts. */
#include "transfer/transfer.h"

#include <errno.h>

static void note(struct transfer *transfer, const struct error *trouble, bool is_remote)
{
    if (transfer->has_trouble)
        return;
    transfer->has_trouble = true;
    transfer->trouble_is_remote = is_remote;
    transfer->trouble = *trouble;
}

void transfer_note_trouble(struct transfer *transfer, const struct error *trouble)
{
    note(transfer, trouble, false);
}

void transfer_note_remote_trouble(struct transfer *transfer, const struct error *trouble)
{
    note(transfer, trouble, true);
}

bool transfer_advance(struct transfer *transfer, struct error *err)
{
    transfer->progress++;
    if (transfer->observe)
        transfer->observe(transfer);
    return !transfer->cancelled || error_set(err, ERROR_UNAVAILABLE, "the transfer was cancelled");
}

bool transfer_count_name(struct transfer *transfer, const char *name, struct error *err)
{
    transfer->name_bytes += strlen(name);
    if (++transfer->files <= TRANSFER_MAX_FILES && transfer->name_bytes <= TRANSFER_MAX_NAME_BYTES)
        return true;
    return error_set(
        err, ERROR_LIMIT,
        "there are too many files: the limit is %d, with %d MiB of names; put them in an archive",
        TRANSFER_MAX_FILES, TRANSFER_MAX_NAME_BYTES >> 20);
}

bool transfer_has_room(const struct transfer *transfer, const char *name, int64_t size, int64_t max_bytes,
                       struct error *err)
{
    if (size <= max_bytes - transfer->bytes)
        return true;
    const char *way = transfer->is_output ? "output" : "input";
    error_set(err, ERROR_LIMIT, "'%s' takes the %s past the limit of %lld MiB; raise max_transfer_%s_mb",
              name, way, (long long)(max_bytes >> 20), way);
    err->os_errno = EFBIG;
    return false;
}

void transfer_count_file(struct transfer *transfer, int64_t size)
{
    transfer->bytes += size;
    transfer->file_count++;
}

bool transfer_send_verdict(struct transfer *transfer, struct error *err)
{
    return channel_send(transfer->channel,
                        transfer->has_trouble ? MSG_FAILURE_OF(&transfer->trouble) : MSG(ok), err) &&
           channel_flush(transfer->channel, err);
}

bool transfer_take_verdict(struct transfer *transfer, const struct message *message)
{
    if (message->type != MSG_FAILURE)
        return message->type == MSG_OK;
    struct error trouble;
    (void)message_unexpected(message, &trouble);
    transfer_note_remote_trouble(transfer, &trouble);
    return true;
}
