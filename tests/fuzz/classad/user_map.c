/* Any text as a site's map of users, in which its own first line is then looked up. */
#include "base/text.h"
#include "classad/eval.h"
#include "classad/site.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *look_up(void *text, const char *knob)
{
    return text_equal(knob, "CLASSAD_USER_MAP_NAMES")   ? "m"
           : text_equal(knob, "CLASSAD_USER_MAPDATA_m") ? text
                                                        : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    struct error err;
    classad_site_install(classad_site_load(look_up, text, &err));
    text[strcspn(text, "\n")] = '\0';
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("User"), text);
    if (!classad_set_parsed(ad, ATTR("Size"), "size(userMap(\"m\", User, \"b\"))", &err))
        abort();
    (void)classad_get_int(ad, ATTR("Size"), 0);
    classad_site_install(NULL);
    return 0;
}
