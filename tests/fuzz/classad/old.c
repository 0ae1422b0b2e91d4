/* Any text as ads in the old syntax. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return check_text(data, size, CLASSAD_FORMAT_LONG);
}
