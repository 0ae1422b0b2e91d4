/* sandbox.h: the machine's end of a transfer with the access point. Every call blocks, and follows the rules
 * in transfer.h. */
#pragma once

#include "base/job.h"
#include "transfer/cache.h"
#include "transfer/listing.h"

struct sandbox {
    struct transfer *transfer;
    const char *path;
    struct job_id job;
    uint64_t attempt;
    struct buffer *manifest; /* see manifest.h */
    struct buffer *volumes;  /* see volumes.h */
};

/* Asks for the attempt's input and writes it. "origin" tells this access point's files from another's. */
bool sandbox_fetch_input(const struct sandbox *sandbox, struct cache *cache, const char *origin,
                         struct error *err);

/* Returns once the access point has put the files in place, or has said why not. A save counts only if it is
 * whole. */
bool sandbox_return_output(const struct sandbox *sandbox, enum transfer_purpose purpose,
                           const struct listing *listing, struct error *err);

/* How far each of a plan's streams has arrived. One that has never been sent is at -1. */
struct stream_offsets {
    int64_t of[PLAN_STREAMS];
};

bool sandbox_streams_have_news(const struct sandbox *sandbox, const struct plan *plan,
                               const struct stream_offsets *offsets);
/* The offsets advance only if all goes well. */
bool sandbox_return_streams(const struct sandbox *sandbox, const struct plan *plan, bool syncs,
                            struct stream_offsets *offsets, struct error *err);
