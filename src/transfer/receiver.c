/* receiver.c: the order of messages, the limits, and the contents of files. */
#include "transfer/receiver.h"

#include "base/file.h"
#include "transfer/name.h"

enum {
    LONGEST_VERSION = 128
};

static void end_file(struct receiver *receiver, bool is_whole)
{
    struct error trouble;
    if (receiver->sink && receiver->is_writing &&
        !receiver->sink->end_file(receiver->sink, is_whole, &trouble))
        transfer_note_trouble(receiver->transfer, &trouble);
    receiver->is_writing = false;
    bulk_release(&receiver->bulk);
}

static void fail_write(struct receiver *receiver)
{
    struct error trouble;
    error_from_errno(&trouble, "cannot write '%s'", receiver->label);
    transfer_note_trouble(receiver->transfer, &trouble);
    end_file(receiver, false);
}

/* Between steps a copy shows progress and can be cancelled. */
static bool copy_contents(struct receiver *receiver, const struct incoming *file, struct error *err)
{
    for (int64_t offset = 0; receiver->is_writing && offset < file->size;) {
        int64_t step = MIN(file->size - offset, BULK_STEP_BYTES), end = offset + step;
        enum disk_copy_result result = bulk_copy(&receiver->bulk, file->source, &offset, step);
        if (result == DISK_WRITE_FAILED) {
            fail_write(receiver);
        } else if (offset < end) {
            if (result == DISK_READ_FAILED)
                error_from_errno(err, "cannot read '%s'", file->name);
            else
                error_set(err, ERROR_INVALID, "'%s' shrank while it was being transferred", file->name);
            transfer_note_remote_trouble(receiver->transfer, err);
            end_file(receiver, false);
        }
        receiver->transfer->moved_bytes += step;
        if (!transfer_advance(receiver->transfer, err))
            return false;
    }
    return true;
}

static void begin_file(struct receiver *receiver, const struct incoming *file)
{
    struct transfer *transfer = receiver->transfer;
    struct error trouble;
    int fd = -1;
    if (name_check(file->name, &trouble) &&
        transfer_has_room(transfer, file->name, file->size, receiver->max_bytes, &trouble) &&
        receiver->sink->begin_file(receiver->sink, file, &fd, &receiver->label, &trouble)) {
        transfer_count_file(transfer, file->size);
        receiver->is_writing = fd >= 0;
        if (receiver->is_writing)
            receiver->bulk = bulk_begin(fd, file->size);
    } else {
        transfer_note_trouble(transfer, &trouble);
    }
}

bool receiver_take_at_hand(struct receiver *receiver, const struct incoming *file, struct error *err)
{
    if (receiver->sink)
        begin_file(receiver, file);
    if (!copy_contents(receiver, file, err))
        return false;
    end_file(receiver, true);
    return true;
}

static bool take_file(struct receiver *receiver, const struct msg_transfer_file *header, int source,
                      struct error *err)
{
    struct incoming file = {
        header->name,    header->mode & ACCESSPERMS, header->size,  header->has_fd ? source : -1,
        header->version, header->is_saved,           header->offset};
    struct stat st;
    if (file.size < 0 || file.offset < 0 || file.offset > INT64_MAX - file.size ||
        (header->has_fd && (fstat(source, &st) < 0 || !S_ISREG(st.st_mode))))
        return error_set(err, ERROR_INVALID, "the contents of '%.200s' are not a regular file's", file.name);
    if (!transfer_count_name(receiver->transfer, file.name, err))
        return false;

    if (header->has_fd)
        return receiver_take_at_hand(receiver, &file, err);
    if (receiver->sink)
        begin_file(receiver, &file);
    receiver->awaited = file.size;
    if (!receiver->awaited)
        end_file(receiver, true);
    return true;
}

static bool take_data(struct receiver *receiver, struct bytes bytes, struct error *err)
{
    if ((int64_t)bytes.size > receiver->awaited)
        return error_set(err, ERROR_INVALID, "a file is larger than was announced");
    if (receiver->sink && receiver->sink->take_bytes &&
        !receiver->sink->take_bytes(receiver->sink, bytes, err))
        return false;
    if (receiver->is_writing && !bulk_write(&receiver->bulk, bytes))
        fail_write(receiver);
    receiver->transfer->moved_bytes += (int64_t)bytes.size;
    receiver->awaited = bytes.size ? receiver->awaited - (int64_t)bytes.size : 0;
    if (!receiver->awaited)
        end_file(receiver, bytes.size > 0);
    return true;
}

static bool take_directory(struct receiver *receiver, const struct msg_transfer_directory *directory,
                           struct error *err)
{
    if (!transfer_count_name(receiver->transfer, directory->name, err))
        return false;
    /* Its owner must be able to fill it, now and in a later transfer. */
    mode_t mode = (directory->mode & ACCESSPERMS) | S_IRWXU;
    if (receiver->sink && (!name_check(directory->name, err) ||
                           !receiver->sink->add_directory(receiver->sink, directory->name, mode, err)))
        transfer_note_trouble(receiver->transfer, err);
    return true;
}

static bool take_offer(struct receiver *receiver, const struct msg_transfer_offer *offer, struct error *err)
{
    if (!transfer_count_name(receiver->transfer, offer->name, err) || !name_check(offer->name, err))
        return false;
    if (offer->size < 0 || !*offer->version || strlen(offer->version) > LONGEST_VERSION)
        return error_set(err, ERROR_INVALID, "the offer of '%.200s' is damaged", offer->name);
    receiver->sink->take_offer(receiver->sink, offer->number,
                               &(struct incoming){.name = offer->name,
                                                  .mode = offer->mode & ACCESSPERMS,
                                                  .size = offer->size,
                                                  .source = -1,
                                                  .version = offer->version});
    return true;
}

static bool take_twin(struct receiver *receiver, const struct msg_transfer_twin *twin, struct error *err)
{
    if (!transfer_count_name(receiver->transfer, twin->name, err))
        return false;
    if (!name_check(twin->name, err) || !receiver->sink->add_twin(receiver->sink, twin->name, twin->job, err))
        transfer_note_trouble(receiver->transfer, err);
    return true;
}

bool receiver_take(struct receiver *receiver, const struct message *message, int source, struct error *err)
{
    if (!transfer_advance(receiver->transfer, err))
        return false;
    if (receiver->awaited)
        return message->type == MSG_TRANSFER_DATA ? take_data(receiver, message->transfer_data.bytes, err)
                                                  : message_unexpected(message, err);
    if (message->type == MSG_TRANSFER_FILE)
        return take_file(receiver, &message->transfer_file, source, err);
    if (message->type == MSG_TRANSFER_DIRECTORY)
        return take_directory(receiver, &message->transfer_directory, err);
    bool takes_offers = receiver->sink && receiver->sink->take_offer;
    if (message->type == MSG_TRANSFER_OFFER && takes_offers)
        return take_offer(receiver, &message->transfer_offer, err);
    if (message->type == MSG_TRANSFER_TWIN && receiver->sink && receiver->sink->add_twin)
        return take_twin(receiver, &message->transfer_twin, err);
    receiver->is_paused = message->type == MSG_TRANSFER_PAUSE && takes_offers;
    receiver->is_finished = receiver->is_paused || transfer_take_verdict(receiver->transfer, message);
    return receiver->is_finished || message_unexpected(message, err);
}

static bool take_series(struct receiver *receiver, struct error *err)
{
    struct transfer *transfer = receiver->transfer;
    for (receiver->is_finished = false; !receiver->is_finished;) {
        if (transfer_is_futile(transfer)) {
            *err = transfer->trouble;
            return false;
        }
        const struct message *message = channel_receive(transfer->channel, err);
        if (!message)
            return false;
        AUTO_FD int source = channel_take_fd(transfer->channel);
        if (!receiver_take(receiver, message, source, err))
            return false;
    }
    return true;
}

bool receiver_run(struct receiver *receiver, struct error *err)
{
    bool ok = take_series(receiver, err);
    bulk_release(&receiver->bulk);
    return ok;
}
