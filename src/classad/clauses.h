/* clauses.h: an expression taken apart, to explain it or to find an index for it. */
#pragma once

#include "classad/classad.h"

/* Owns its expressions. A zeroed one is empty. */
struct clauses {
    struct expr **items;
    size_t count, capacity;
};

void clauses_release(struct clauses *clauses);
#define AUTO_CLAUSES __attribute__((cleanup(clauses_release)))

/* Both append the operands of the outermost "&&", through any brackets, or else the whole expression. */
void clauses_of_expr(const struct expr *expr, struct clauses *clauses);
void clauses_of_attr(const struct classad *ad, attr_id attr, struct clauses *clauses);

/* X if the expression is only X or MY.X, and otherwise 0. */
attr_id expr_own_attr(const struct expr *expr);

enum relation {
    RELATION_LESS,
    RELATION_AT_MOST,
    RELATION_EQUAL, /* == or =?= */
    RELATION_AT_LEAST,
    RELATION_GREATER,
};

/* If a clause compares X or MY.X with something, on either side, returns that. The caller owns it. */
struct expr *clause_as_comparison(const struct expr *clause, attr_id *attr, enum relation *relation);
/* The same for TARGET.X, or an X that "my" lacks. */
struct expr *clause_as_demand(const struct expr *clause, const struct classad *my, attr_id *attr,
                              enum relation *relation);
