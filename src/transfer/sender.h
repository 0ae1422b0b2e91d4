/* sender.h: sends a series of files. It never waits for the other end, however many there are. */
#pragma once

#include "transfer/listing.h"

/* Does not send the verdict that ends the series. */
bool sender_send(struct transfer *transfer, const struct listing *listing, int64_t max_bytes,
                 struct error *err);
