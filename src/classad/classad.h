/* classad.h: an ad, which maps names to expressions.
 *
 * An ad may have a parent that supplies what it lacks: a job is its cluster's ad plus a few differences.
 * Literals are stored in place, without an expression. Ads are counted; one that is being changed belongs
 * to one thread.
 */
#pragma once

#include "base/buffer.h"
#include "classad/attr.h"
#include "classad/expr.h"

struct classad;

/* Holds a reference to "parent", which may be NULL. Later changes to the parent show through. */
struct classad *classad_new(struct classad *parent);
struct classad *classad_ref(struct classad *ad);
void classad_unref(struct classad *ad);
DEFINE_CLEANUP(struct classad *, classad_unref)
#define AUTO_AD CLEANUP(classad_unref)

struct classad *classad_parent(const struct classad *ad);
void classad_set_parent(struct classad *ad, struct classad *parent);

/* The ad, borrowed, if the expression is just "[...]", or else NULL. It must not be changed. */
const struct classad *expr_as_classad(const struct expr *expr);

/* A copy without a parent that holds everything visible in "ad". */
struct classad *classad_flat_copy(const struct classad *ad);

void classad_set_bool(struct classad *ad, attr_id attr, bool value);
void classad_set_int(struct classad *ad, attr_id attr, int64_t value);
void classad_set_real(struct classad *ad, attr_id attr, double value);
void classad_set_string(struct classad *ad, attr_id attr, const char *value);
/* Takes its own reference. */
void classad_set_expr(struct classad *ad, attr_id attr, struct expr *expr);
/* Parses "text" in the old syntax. */
bool classad_set_parsed(struct classad *ad, attr_id attr, const char *text, struct error *err);
/* Afterwards the attribute is absent, even if the parent has it. Returns whether it was visible. An ad
 * without a parent records every deletion, so that it can serve as the changes for classad_update. */
bool classad_delete(struct classad *ad, attr_id attr);

/* Undoes what the ad itself sets or deletes, so that its parent's definition shows again. */
void classad_inherit(struct classad *ad, attr_id attr);

/* Shares the unevaluated definition that "from" or its parents have. Returns false if there is none. */
bool classad_copy_attr(struct classad *ad, attr_id attr, const struct classad *from, attr_id from_attr);
/* Applies the attributes of "changes" itself, not its parents', deletions included. */
void classad_update(struct classad *ad, const struct classad *changes);
/* A new ad with the parent "base" that looks like "ad", and holds only what differs, deletions included. */
struct classad *classad_difference(const struct classad *ad, struct classad *base);

bool classad_has(const struct classad *ad, attr_id attr);
/* Whether the ad itself sets or deletes the attribute, rather than leaving it to its parent. */
bool classad_overrides(const struct classad *ad, attr_id attr);
/* Counts deletions too. */
size_t classad_own_count(const struct classad *ad);
/* Whether the definition is a constant. */
bool classad_is_literal(const struct classad *ad, attr_id attr);

/* Each visible attribute once, parents' included, in no fixed order; 0 at the end. Start with *at = 0. */
attr_id classad_next(const struct classad *ad, size_t *at);
/* The same for those that the ad itself sets or deletes. */
attr_id classad_next_own(const struct classad *ad, size_t *at);
