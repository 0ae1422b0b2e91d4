/* codec.h: the compact form of an ad in messages and in the database. Stored ads make it permanent.
 *
 * It delimits itself, so ads can follow one another. Literals are packed and other expressions are text.
 */
#pragma once

#include "base/pack.h"
#include "classad/classad.h"

/* What the ad itself sets or deletes. NULL encodes as an empty ad. */
void classad_encode(const struct classad *ad, struct buffer *out);
/* The same, but only where it differs from "earlier", which is then its parent when it is decoded. Returns
 * false, having added nothing, unless both define the same names in the same order. */
bool classad_encode_after(const struct classad *ad, const struct classad *earlier, struct buffer *out);
/* What is visible, parents included: everything if "only" is NULL, else those names in that order. */
void classad_encode_visible(const struct classad *ad, const struct attr_set *only, struct buffer *out);

/* The input is not trusted. Expressions met lately are shared rather than parsed again. The result takes
 * no more memory than its attributes need. */
struct classad *classad_decode(struct unpacker *in, struct classad *parent, struct error *err);
