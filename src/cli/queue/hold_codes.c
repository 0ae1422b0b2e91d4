#include "cli/queue/hold_codes.h"

#include "classad/eval.h"

void hold_codes_release(struct hold_codes *codes)
{
    ad_list_release(&codes->firsts);
    strmap_release(&codes->by_key);
}

bool hold_codes_add(struct classad *job, void *context)
{
    struct hold_codes *codes = context;
    AUTO_FREE char *key =
        xasprintf("%lld %lld %s", (long long)classad_get_int(job, ATTR("HoldReasonCode"), 0),
                  (long long)classad_get_int(job, ATTR("HoldReasonSubCode"), 0),
                  classad_get_string(job, ATTR("Owner"), ""));
    struct classad *first = strmap_get(&codes->by_key, key);
    int64_t earlier = first ? classad_get_int(first, ATTR("JobCount"), 0) : 0;
    if (!first) {
        first = job;
        (void)ad_list_add(first, &codes->firsts);
        (void)strmap_put(&codes->by_key, key, first);
    }
    classad_set_int(first, ATTR("JobCount"), earlier + 1);
    return true;
}
