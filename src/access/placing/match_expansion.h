/* match_expansion.h: $$(Attribute), $$(Attribute:default) and $$([expression]) in a job's strings.
 *
 * The job keeps its strings as written, for its next match. Each expanded one is recorded as MATCH_EXP_NAME.
 */
#pragma once

#include "classad/eval.h"

/* Adds the attributes that hold $$(...): of the ad itself, not of its parent. */
void match_find_templates(const struct classad *ad, struct attr_set *templates);

/* "inherited" is what match_find_templates gave for the job's parent. */
bool match_expand(struct evaluator *evaluator, const struct classad *slot, const struct attr_set *inherited,
                  struct classad *job, struct error *err);

/* The job as its machine must see it, with the same parent. The caller owns the reference. */
struct classad *match_expanded_ad(struct classad *job, const struct attr_set *inherited);
