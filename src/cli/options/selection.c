#include "cli/options/selection.h"

#include "classad/print.h"
#include "cli/plain_text.h"

enum {
    QUOTED_BYTES = 120,
    MARKED_CHARACTERS = 50, /* on each side of a fault */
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

/* Adds the text around the fault on a line of its own, with a mark beneath it. */
static void mark_fault(const char *text, const char *fault, struct error *err)
{
    const char *start = fault;
    int indent = 0;
    while (start > text && start[-1] != '\n' && indent < MARKED_CHARACTERS)
        indent += (*--start & 0xc0) != 0x80;
    AUTO_BUFFER struct buffer shown = {0};
    struct bytes rest = {fault, strcspn(fault, "\n")};
    buffer_add(&shown, start, (size_t)(fault - start) + text_cut_size(rest, MARKED_CHARACTERS));
    text_scrub(&shown, 0);
    const struct error cause = *err;
    error_set(err, cause.kind, "%s\n    %s\n    %*s^", cause.text, shown.data, indent, "");
}

struct expr *user_expr_parse(const char *text, const char *origin, struct error *err)
{
    const char *fault = NULL;
    struct expr *expr = expr_parse_locating(text, CLASSAD_OLD, &fault, err);
    if (expr)
        return expr;
    error_prefix(err, "%s '%.*s%s'", origin, QUOTED_BYTES, text, strlen(text) > QUOTED_BYTES ? "..." : "");
    if (fault)
        mark_fault(text, fault, err);
    return NULL;
}

void string_literal_print(const char *text, struct buffer *out)
{
    value_print((struct value){.type = VALUE_STRING, .string = text}, CLASSAD_OLD, out);
}

/* A name with no domain also stands for a machine in any domain. */
static void print_name_test(const char *name, bool is_user, struct buffer *out)
{
    AUTO_BUFFER struct buffer literal = {0};
    string_literal_print(name, &literal);
    const char *quoted = literal.data;
    buffer_printf(out, "Name == %s || Machine == %s", quoted, quoted);
    if (!strchr(name, '.'))
        buffer_printf(out, " || split(Name, \".\")[0] == %s || split(Machine, \".\")[0] == %s", quoted,
                      quoted);
    if (is_user)
        buffer_printf(out, " || RemoteUser == %s || splitUserName(RemoteUser ?: \"\")[0] == %s", quoted,
                      quoted);
}

bool selection_add_names(struct selection *selection, const struct strings *names, bool may_be_user,
                         struct error *err)
{
    AUTO_BUFFER struct buffer any = {0};
    VEC_FOREACH (name, names) {
        buffer_add_text(&any, any.size ? " || (" : "(");
        print_name_test(*name, may_be_user, &any);
        buffer_add_char(&any, ')');
    }
    return !any.size || selection_add_constraint(selection, any.data, "names", err);
}
