/* Any bytes as a daemon's snapshot. */
#include "config/snapshot.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    config_free(config_from_snapshot((struct bytes){(const char *)data, size}, &err));
    return 0;
}
