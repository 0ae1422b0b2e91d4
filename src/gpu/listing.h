/* listing.h: GPUs as condor_gpu_discovery prints them. */
#pragma once

#include "gpu/devices.h"

struct gpu_listing {
    const char *tag, *prefix;
    enum gpu_naming naming;
    int64_t repeats; /* from 1 */
    bool divides_memory, is_packed;
    bool is_flat, is_mixed; /* no nested ads; no common properties */
    bool is_for_cron, is_for_config;
};

/* Sorts the properties, and divides the memory among the repeats if that is asked for. */
void gpu_listing_print(const struct gpu_listing *listing, struct gpus *gpus, struct buffer *out);
