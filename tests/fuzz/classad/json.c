/* Any text as ads in JSON. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return check_text(data, size, CLASSAD_FORMAT_JSON);
}
