/* steps.h: the parts of HTCondor's file transfer that are the same whichever way the files go. */
#pragma once

#include "cedar/stream.h"

enum entry_kind {
    ENTRY_END = 0,
    ENTRY_FILE = 1,
    ENTRY_ENCRYPTED_FILE = 2, /* as every file is */
    ENTRY_DIRECTORY = 6,
};

enum {
    BLOCK_BYTES = 256 << 10, /* each but a file's last must have the size that was announced */
    EMPTY_FILE_MARK = 666
};

/* After the first entry's name, each side gives the other leave for all of the transfer. */
bool steps_exchange_leave(struct cedar *stream, bool is_sender, struct error *err);

/* After the last entry, the sender and then the receiver say how it went. "trouble" may be NULL. */
bool steps_send_verdict(struct cedar *stream, const struct error *trouble, struct error *err);
/* False also if the other side had trouble. */
bool steps_take_verdict(struct cedar *stream, struct error *err);
