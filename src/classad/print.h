/* print.h: values and ads as text, in the forms that HTCondor's tools print. */
#pragma once

#include "classad/eval.h"

/* As a literal that parses back: strings are quoted. */
void value_print(struct value value, enum classad_syntax syntax, struct buffer *out);
/* The unevaluated definition. Returns false, and prints nothing, if the attribute is absent. */
bool classad_print_attr(const struct classad *ad, attr_id attr, enum classad_syntax syntax,
                        struct buffer *out);

enum classad_format {
    CLASSAD_FORMAT_LONG, /* "Name = value" lines */
    CLASSAD_FORMAT_NEW,
    CLASSAD_FORMAT_JSON,
    CLASSAD_FORMAT_JSON_LINES,
    CLASSAD_FORMAT_XML,
};

/* "Name = value" lines in the old syntax, sorted by name. "only" may be NULL. */
void classad_print_long(const struct classad *ad, const struct attr_set *only, struct buffer *out);

/* "[ a = 1; b = 2 ]", as value_print gives an ad. */
void classad_print_new(const struct classad *ad, struct buffer *out);

/* A series of ads with the opening, separators and ending of its format. Zero the rest to begin. */
struct classad_listing {
    enum classad_format format;
    size_t count;
    bool spaced; /* a blank line after each ad in XML, as condor_status prints */
};

void classad_listing_add(struct classad_listing *listing, const struct classad *ad,
                         const struct attr_set *only, struct buffer *out);
void classad_listing_end(struct classad_listing *listing, struct buffer *out);
