/* Any text as a process's cgroups and mounts, as a printed place, and as a file of figures. */
#include "cgroup/place.h"
#include "cgroup/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_PLACE struct cgroup_place found = {0}, parsed = cgroup_place_parse(text);
    struct error err;
    (void)cgroup_place_find(text, text, &found, &err);
    free(cgroup_place_print(found.version ? &found : &parsed));
    (void)figure_in(text, "anon");
    return 0;
}
