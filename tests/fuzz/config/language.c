/* Any text as a configuration, with every macro in it expanded. */
#include "config/config.h"
#include "config/macro.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    /* It would run commands and write files, or ask the resolver. */
    if (strcasestr(text, "include") || strcasestr(text, "FULL_HOST") || strcasestr(text, "_DOMAIN"))
        return -1;
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", text, &err);
    struct macro *macro = NULL;
    for (size_t at = 0; config && (macro = macros_next(config_macros(config), &at));) {
        AUTO_BUFFER struct buffer value = {0};
        if (!macros_expand_macro(config_macros(config), macro, &value, NULL, &err))
            break;
    }
    return 0;
}
