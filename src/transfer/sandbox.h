/* sandbox.h: the machine's end of a transfer. Both calls block, and follow the rules in transfer.h. */
#pragma once

#include "base/job.h"
#include "transfer/listing.h"

/* Asks for the attempt's input and writes it. Fills "manifest" (see manifest.h). */
bool sandbox_fetch_input(struct transfer *transfer, struct job_id job, uint64_t attempt, const char *sandbox,
                         struct buffer *manifest, struct error *err);

/* Returns once the access point has put the files in place, or has said why not. */
bool sandbox_return_output(struct transfer *transfer, struct job_id job, uint64_t attempt,
                           const struct listing *listing, struct error *err);
