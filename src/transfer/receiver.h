/* receiver.h: takes a series of files from a peer that is not trusted, and hands them to a sink. */
#pragma once

#include <sys/stat.h>

#include "transfer/bulk.h"
#include "transfer/transfer.h"

/* The name has passed name_check, and the mode holds only permissions. */
struct incoming {
    const char *name;
    mode_t mode;
    int64_t size;
    int source;          /* the sender's own regular file, borrowed, or -1 */
    const char *version; /* "" unless it is, or was, on offer */
    bool is_saved;
    int64_t offset; /* not negative */
};

/* The first member of its owner's struct. A call that fails is noted as trouble, and costs only that file. */
struct sink {
    bool (*add_directory)(struct sink *sink, const char *name, mode_t mode, struct error *err);
    /* Sets "fd", which stays the sink's, to where the contents go; or leaves it at -1 if it wants none.
     * "label" is what errors call the file. */
    bool (*begin_file)(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err);
    /* Follows each begin_file that gave a descriptor. A file that is not whole is to be dropped. If the
     * conversation is lost this is not called. */
    bool (*end_file)(struct sink *sink, bool is_whole, struct error *err);
    /* These two may be NULL, and the message is then unexpected. */
    void (*take_offer)(struct sink *sink, uint64_t number, const struct incoming *file);
    bool (*add_twin)(struct sink *sink, const char *name, struct job_id job, struct error *err);
    /* May be NULL. Is given the contents that come in messages; a failure ends the conversation. */
    bool (*take_bytes)(struct sink *sink, struct bytes bytes, struct error *err);
};

/* Zero the rest to begin. Without a sink the files are skipped. */
struct receiver {
    struct transfer *transfer;
    struct sink *sink;
    int64_t max_bytes;
    bool is_finished; /* the verdict has come, or a pause */
    bool is_paused;

    int64_t awaited; /* bytes of the present file */
    bool is_writing;
    struct bulk bulk;
    const char *label;
};

/* One message of the series. Borrows the descriptor that came with it, or -1. */
bool receiver_take(struct receiver *receiver, const struct message *message, int source, struct error *err);
/* A file that is at hand, in "file->source". */
bool receiver_take_at_hand(struct receiver *receiver, const struct incoming *file, struct error *err);
/* Takes the whole series from the transfer's channel. Input stops short, and fails, at its first trouble. */
bool receiver_run(struct receiver *receiver, struct error *err);
