/* Whatever a transform changes is in its trace. */
#include <assert.h>

#include "transform/transform.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    struct error err;
    /* A statement that the check of includes does not see as one must not read this machine's files. */
    CLEANUP(transform_free)
    struct transform *transform = strcasestr(text, "include") ? NULL : transform_new("T", text, &err);
    if (!transform)
        return 0;
    AUTO_AD struct classad *before = classad_new(NULL);
    classad_set_int(before, ATTR("RequestCpus"), 2);
    classad_set_string(before, ATTR("Owner"), "$(x)");
    AUTO_AD struct classad *after = classad_new(before);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct transform_trace trace = {0};
    (void)transform_apply(transform, NULL, evaluator, after, &trace, &err);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(after, &at));)
        assert(transform_trace_covers(&trace, evaluator, attr));
    transform_trace_release(&trace);
    return 0;
}
