/* Whatever a job's lists say, a name from a machine is placed only below a path that the user wrote. The
 * input is three lines: the name, transfer_output_files and transfer_output_remaps. */
#include <assert.h>

#include "transfer/name.h"
#include "transfer/plan.h"
#include "transfer/url.h"

static void check_placement(const struct plan *plan, const char *name)
{
    const char *rest;
    AUTO_FREE char *root = plan_place_output(plan, name, &rest, &(struct error){0});
    if (!root)
        return;
    AUTO_FREE char *framed = xasprintf("/%s/", name);
    assert((*root == '/' || url_is(root)) && !strstr(framed, "/../") && !strstr(framed, "//"));
    assert(rest >= name && rest <= name + strlen(name) && *rest != '/');
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    AUTO_FREE char *text = xstrndup(data, size);
    char *remaps = text;
    const char *name = strsep(&remaps, "\n"), *list = strsep(&remaps, "\n");
    AUTO_AD struct classad *job = classad_new(NULL);
    classad_set_string(job, ATTR("Iwd"), "/home");
    classad_set_string(job, ATTR("Out"), "out");
    classad_set_bool(job, ATTR("PreserveRelativePaths"), size % 2);
    if (list) {
        classad_set_string(job, ATTR("TransferInput"), list);
        classad_set_string(job, ATTR("TransferOutput"), list);
    }
    if (remaps)
        classad_set_string(job, ATTR("TransferOutputRemaps"), remaps);

    plan_free(plan_input(job));
    plan_free(plan_save(job, size % 2));
    CLEANUP(plan_free) struct plan *plan = plan_output(job, false);
    check_placement(plan, name);

    AUTO_BUFFER struct buffer redacted = {0};
    url_redact(name, &redacted);
    assert(strstr(name, "://") || text_equal(buffer_text(&redacted), name));
    return 0;
}
