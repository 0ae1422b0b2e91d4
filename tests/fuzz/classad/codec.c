/* Any bytes as an encoded ad. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unpacker in = unpacker_of((struct bytes){(const char *)data, size});
    struct error err;
    AUTO_AD struct classad *ad = classad_decode(&in, NULL, &err);
    if (ad)
        check_ad(ad, NULL);
    return 0;
}
