/* sender.h: sends a series of files. It never waits for the other end, however many there are. */
#pragma once

#include "transfer/listing.h"

/* Zero the rest to begin. None of the calls sends the verdict that ends the series. */
struct sender {
    struct transfer *transfer;
    int64_t max_bytes;
    bool makes_offers; /* of sizeable files that have not just changed */
    size_t offer_count;
};

bool sender_send(struct sender *sender, const struct listing *listing, struct error *err);
/* "number" is what an offer of it is known by. */
bool sender_send_entry(struct sender *sender, const struct listing_entry *entry, uint64_t number,
                       struct error *err);
/* A file that was offered. */
bool sender_send_wanted(struct transfer *transfer, const struct listing_entry *entry, struct error *err);
/* What the file holds from "*offset" on, or all of it if it has shrunk. Sets "*offset" to its end. */
bool sender_send_tail(struct transfer *transfer, const struct listing_entry *entry, int64_t *offset,
                      struct error *err);

/* What sender_send would send rather than offer, as far as can be told without opening the files. */
int64_t sender_unoffered_bytes(const struct sender *sender, const struct listing *listing);
