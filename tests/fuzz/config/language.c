/* Any text as a configuration, with every macro in it expanded and checked, and as an os-release file. */
#include "config/check.h"
#include "config/config.h"
#include "config/detect.h"
#include "config/macro.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    /* It would run commands and write files, or ask the resolver. */
    if (strcasestr(text, "include") || strcasestr(text, "FULL_HOST") || strcasestr(text, "_DOMAIN") ||
        strcasestr(text, "NO_DNS"))
        return -1;
    AUTO_BUFFER struct buffer facts = {0};
    for (enum system_fact fact = 0; fact <= SYSTEM_VERSION; fact++)
        detect_system(text, fact, &facts);
    AUTO_FREE char *whole = xasprintf("%s\n\nNETWORK_HOSTNAME = here\nNO_DNS = true\n", text);
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", whole, &err);
    struct macro *macro = NULL;
    for (size_t at = 0; config && (macro = macros_next(config_macros(config), &at));) {
        AUTO_BUFFER struct buffer value = {0};
        if (!macros_expand_macro(config_macros(config), macro, &value, NULL, &err))
            return 0;
    }
    AUTO_FINDINGS struct findings findings = {0};
    if (config && size % 8 == 0) /* it takes far longer than the rest */
        config_check(config, &findings);
    return 0;
}
