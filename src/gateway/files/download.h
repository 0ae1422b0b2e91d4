/* download.h: one job's transfer to a client, as a sink. The names are the client's to place. */
#pragma once

#include "cedar/stream.h"
#include "transfer/receiver.h"

struct download {
    struct sink sink;
    struct cedar *stream;
    struct buffer *events; /* takes the job's event log, which is not sent; may be NULL */

    bool has_begun, is_taking_events;
    int64_t awaited; /* bytes of the present file; if any are left at the end, the stream is of no use */
    size_t in_block;
};

/* Sends the job's ad, and opens the transfer. */
struct download download_begin(struct cedar *stream, const struct classad *job, struct buffer *events);
bool download_add_file(struct download *download, const char *name, struct bytes contents, struct error *err);
/* "trouble" may be NULL. False unless all went well on both sides. */
bool download_end(struct download *download, const struct error *trouble, struct error *err);
