/* fetch.h: one file to or from one URL, with retries. */
#pragma once

#include <curl/curl.h>
#include <stdint.h>

#include "base/error.h"

struct fetch {
    const char *url, *path;
    bool uploads;
    int64_t stall_seconds; /* 0 is no limit */
    int64_t retries;
};

/* The handle keeps connections from one call to the next. The error has an os_errno only if the fault lies
 * with the file at "path". A failed download leaves no file. */
bool fetch_run(CURL *curl, const struct fetch *fetch, int64_t *bytes, struct error *err);
