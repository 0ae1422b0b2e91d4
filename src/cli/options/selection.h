/* selection.h: which jobs or ads a command line names. */
#pragma once

#include "base/text.h"
#include "classad/expr.h"

/* A zeroed one selects everything. */
struct selection {
    struct strings targets;     /* job ids and users: any one selects */
    struct strings constraints; /* all must be true */
};

void selection_release(struct selection *selection);

bool selection_add_target(struct selection *selection, const char *target, struct error *err);
/* "origin" says where the text came from, for the error. */
bool selection_add_constraint(struct selection *selection, const char *text, const char *origin,
                              struct error *err);

/* As a query or an act carries them. The caller owns the results. */
char *selection_targets(const struct selection *selection) NEVER_NULL;
char *selection_constraint(const struct selection *selection) NEVER_NULL;

/* An expression from the user. The error quotes it, after "origin", and marks the spot. */
struct expr *user_expr_parse(const char *text, const char *origin, struct error *err);
/* Keeps the ads of this slot or machine or, if "may_be_user", of this RemoteUser. Any one of the names will
 * do. */
bool selection_add_names(struct selection *selection, const struct strings *names, bool may_be_user,
                         struct error *err);
/* Appends the text as a string literal, so that it can stand in a constraint. */
void string_literal_print(const char *text, struct buffer *out);
