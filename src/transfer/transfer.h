/* transfer.h: the state of one end of one transfer, which its steps share. One thread has it at a time.
 *
 * Two things can go wrong. Trouble with a file is noted here, and the conversation goes on. A step that
 * returns false has lost the conversation: the channel cannot be used again.
 */
#pragma once

#include <stdatomic.h>

#include "net/channel.h"

enum {
    TRANSFER_MAX_FILES = 1000000,        /* with the directories */
    TRANSFER_MAX_NAME_BYTES = 128 << 20, /* of all their names together */
    /* A smaller file shares a write with its neighbours, which costs less than a descriptor or an offer. */
    TRANSFER_SIZEABLE_BYTES = 32 << 10,
};

/* Zero the rest to begin. */
struct transfer {
    struct channel *channel; /* borrowed */
    bool is_output;          /* a job's results, whichever way they go */

    /* Any thread may use these two. */
    atomic_bool cancelled;
    atomic_size_t progress; /* rises with every file and chunk */

    /* Told of progress, on the transfer's own thread. May be NULL. */
    void (*observe)(const struct transfer *transfer);

    int64_t bytes, file_count; /* of the files that have been begun */
    int64_t moved_bytes;       /* how much of that has really moved */
    size_t files, name_bytes;

    /* The first trouble. Passing the job's own limit on size is ERROR_LIMIT with EFBIG. */
    bool has_trouble;
    bool trouble_is_remote;  /* it lies with the other end's files */
    bool trouble_is_plugins; /* its os_errno is then a HoldReasonSubCode */
    struct error trouble;
};

void transfer_note_trouble(struct transfer *transfer, const struct error *trouble);
void transfer_note_remote_trouble(struct transfer *transfer, const struct error *trouble);

/* Output goes on past trouble, to save all that can be saved. Input is of no use unless it is whole. */
static inline bool transfer_is_futile(const struct transfer *transfer)
{
    return transfer->has_trouble && !transfer->is_output;
}

/* Shows progress. Returns false once the transfer is cancelled. */
bool transfer_advance(struct transfer *transfer, struct error *err);
/* Counts a file or directory against the limits above. */
bool transfer_count_name(struct transfer *transfer, const char *name, struct error *err);
/* Whether a file of this size stays within "max_bytes". */
bool transfer_has_room(const struct transfer *transfer, const char *name, int64_t size, int64_t max_bytes,
                       struct error *err);

/* Counts a file whose contents are about to move. */
void transfer_count_file(struct transfer *transfer, int64_t size);

/* Sends ok, or the trouble as a failure. */
bool transfer_send_verdict(struct transfer *transfer, struct error *err);
/* Whether the message is a verdict; a failure is noted. */
bool transfer_take_verdict(struct transfer *transfer, const struct message *message);
