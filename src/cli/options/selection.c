#include "cli/options/selection.h"

#include "classad/print.h"

enum {
    QUOTED_BYTES = 120
};

void selection_release(struct selection *selection)
{
    strings_release(&selection->targets);
    strings_release(&selection->constraints);
}

bool selection_add_target(struct selection *selection, const char *target, struct error *err)
{
    /* An empty list of targets means all jobs, which an unset shell variable must never select. */
    if (!*target || strpbrk(target, LIST_SEPARATORS))
        return error_set(err, ERROR_INVALID, "'%.*s' is not a job id, a cluster or a user", QUOTED_BYTES,
                         target);
    strings_add(&selection->targets, target);
    return true;
}

bool selection_add_constraint(struct selection *selection, const char *text, const char *origin,
                              struct error *err)
{
    AUTO_EXPR struct expr *expr = user_expr_parse(text, origin, err);
    if (expr)
        strings_add(&selection->constraints, text);
    return expr != NULL;
}

char *selection_targets(const struct selection *selection)
{
    struct buffer text = {0};
    strings_join(&selection->targets, " ", &text);
    return buffer_take(&text);
}

char *selection_constraint(const struct selection *selection)
{
    struct buffer text = {0};
    strings_join(&selection->constraints, ") && (", &text);
    AUTO_FREE char *joined = buffer_take(&text);
    return selection->constraints.count > 1 ? xasprintf("(%s)", joined) : TAKE(joined);
}

struct expr *user_expr_parse(const char *text, const char *origin, struct error *err)
{
    struct expr *expr = expr_parse(text, CLASSAD_OLD, err);
    if (!expr)
        error_prefix(err, "%s '%.*s%s'", origin, QUOTED_BYTES, text,
                     strlen(text) > QUOTED_BYTES ? "..." : "");
    return expr;
}

void string_literal_print(const char *text, struct buffer *out)
{
    value_print((struct value){.type = VALUE_STRING, .string = text}, CLASSAD_OLD, out);
}
