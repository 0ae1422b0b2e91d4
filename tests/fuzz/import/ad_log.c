/* Any bytes as HTCondor's journal of ads. */
#include "import/ad_log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(fclose) FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    AUTO_AD_LOG struct ad_log log = {0};
    AUTO_STRINGS struct strings losses = {0};
    struct error err;
    if (file)
        (void)ad_log_replay(&log, file, "log", &losses, &err);
    return 0;
}
