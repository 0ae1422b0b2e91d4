/* transform.h: HTCondor's language for rewriting ads: SET, DEFAULT, EVALSET, EVALMACRO, COPY, RENAME, DELETE
 * and REQUIREMENTS, among the macro language's assignments and conditionals. */
#pragma once

#include "classad/eval.h"
#include "config/macro.h"

struct transform;

/* "text" is unexpanded, in that language or in the older form of a ClassAd. "name" is for errors. */
struct transform *transform_new(const char *name, const char *text, struct error *err);
void transform_free(struct transform *transform);
DEFINE_CLEANUP(struct transform *, transform_free)

/* What transforms have looked at or changed. An ad that differs in nothing else would be changed in the same
 * way. A zeroed one is empty. */
struct transform_trace {
    struct attr_set attrs;
    struct strings patterns; /* of names */
    bool is_open;            /* the result may differ whatever the ad */
};

bool transform_trace_covers(const struct transform_trace *trace, struct evaluator *evaluator, attr_id attr);
void transform_trace_release(struct transform_trace *trace);

/* Macros that the transform does not set come from "site", which may be NULL. On failure the ad is half done.
 */
bool transform_apply(const struct transform *transform, const struct macros *site,
                     struct evaluator *evaluator, struct classad *ad, struct transform_trace *trace,
                     struct error *err);
