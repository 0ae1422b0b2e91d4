/* Any bytes as HTCondor's journal of ads, carried as a queue of root's jobs and as accounts. */
#include "fed.h"

static void take(struct import *import, struct lines *lines)
{
    struct error err;
    AUTO_AD_LOG struct ad_log log = {0};
    if (!ad_log_replay(&log, lines, &err))
        return;
    (void)import_accounts(import, &log, NULL, &err);
    (void)import_queue(import, &log, NULL, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return feed(data, size, take);
}
