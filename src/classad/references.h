/* references.h: which attributes an expression can read, found without evaluating it. */
#pragma once

#include "classad/classad.h"

/* A zeroed one is empty. Calls add to it, so one can gather several expressions. */
struct references {
    struct attr_set my;     /* MY.X, and every plain X, whether or not the ad defines it */
    struct attr_set target; /* TARGET.X, and every plain X that the ad does not define */
    bool is_volatile;       /* reads the clock or a random number */
    bool is_open;           /* computes names, as eval(strcat(...)) does, so it may read anything */
};

/* Both follow the definitions in "my", which may be NULL. The second includes "attr" itself. */
void references_of_expr(struct references *found, const struct expr *expr, const struct classad *my);
void references_of_attr(struct references *found, attr_id attr, const struct classad *my);

void references_release(struct references *found);
#define AUTO_REFERENCES __attribute__((cleanup(references_release)))
