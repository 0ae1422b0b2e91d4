/* streams.h: the access point's end of streamed output. Each piece is written where it belongs in the user's
 * file, which then ends there, so a piece that comes twice does no harm. */
#pragma once

#include "transfer/plan.h"
#include "transfer/receiver.h"

struct streams {
    struct sink sink;
    const struct plan *plan;
    bool syncs;

    /* The file being written. */
    char *path;
    int fd;
    int64_t end;
};

/* Borrows the plan. */
struct streams streams_of(const struct plan *plan, bool syncs);
void streams_release(struct streams *streams);
