/* Any text as each field of a schedule. */
#include "base/crontab.h"

#include <assert.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    struct crontab crontab = {0};
    struct error err;
    for (enum crontab_field field = 0; field < CRONTAB_FIELD_COUNT; field++)
        (void)crontab_set(&crontab, field, text, &err);
    int64_t after = 1800000000 + (int64_t)size, next = crontab_next(&crontab, after);
    assert(!next || (next > after && next % 60 == 0));
    return 0;
}
