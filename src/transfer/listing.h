/* listing.h: the files and directories that a plan's items turn out to be, at the end that sends them. */
#pragma once

#include "transfer/plan.h"
#include "transfer/transfer.h"

struct listing_entry {
    char *path, *name;
    mode_t mode;  /* with the type: a regular file or a directory */
    int64_t size; /* 0 for a directory */
    bool is_saved;
};

struct listing {
    VEC(struct listing_entry) entries; /* a directory comes before what it holds */
};

/* Symbolic links are followed. Of two files with one name only the later is kept. What cannot be listed is
 * noted as trouble. "sandbox" and "manifest" are for output, and empty for input. */
struct listing listing_make(struct transfer *transfer, const struct plan *plan, const char *sandbox,
                            struct bytes manifest);
int64_t listing_bytes(const struct listing *listing);
void listing_release_entries(struct listing *listing);
#define AUTO_LISTING __attribute__((cleanup(listing_release_entries)))
