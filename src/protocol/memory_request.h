/* memory_request.h: whether a job's RequestMemory is its owner's word, or only our guess.
 *
 * A guess is also written to DefaultRequestMemory, so that whoever changes the request makes it a stated one.
 */
#pragma once

#include "classad/eval.h"

static inline bool memory_request_is_stated(const struct classad *job)
{
    return classad_has(job, ATTR("RequestMemory")) &&
           (!classad_has(job, ATTR("DefaultRequestMemory")) ||
            classad_get_int(job, ATTR("RequestMemory"), -1) !=
                classad_get_int(job, ATTR("DefaultRequestMemory"), -1));
}

/* Only ever upwards, and never over a stated one. */
static inline void memory_request_raise(struct classad *job, int64_t mb)
{
    if (mb <= 0 || memory_request_is_stated(job) || mb <= classad_get_int(job, ATTR("RequestMemory"), 0))
        return;
    classad_set_int(job, ATTR("RequestMemory"), mb);
    classad_set_int(job, ATTR("DefaultRequestMemory"), mb);
}
