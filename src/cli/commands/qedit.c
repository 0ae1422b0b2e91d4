/* condor_qedit: sets attributes of jobs in the queue. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/selection.h"
#include "cli/view/ad_file.h"
#include "client/client.h"

enum {
    OPTION_OWNER = OPTION_AFTER_LISTING,
    OPTION_JOB_IDS,
    OPTION_EDITS,
    OPTION_DRY_RUN,
    OPTION_NAME,
    OPTION_FORWARD,
};

static const struct option_row options[] = {
    {"constraint", 1, OPTION_CONSTRAINT, "EXPR", "Only jobs of which this is true"},
    {"owner", 1, OPTION_OWNER, "USER", "Only this user's jobs"},
    {"jobids", 1, OPTION_JOB_IDS, "ID,ID", "Only these jobs and clusters"},
    {"edits", 2, OPTION_EDITS, "[:FORM] FILE",
     "Set the attributes of the ad in this file; - is standard input"},
    {"dry-run", 3, OPTION_DRY_RUN, "", "Say what would be set, and set nothing"},
    {"name", 1, OPTION_NAME, "NAME", "Ask this access point"},
    {"pool", 1, OPTION_POOL, "HOST", "Find it in the pool that this host manages"},
    {"forward", 3, OPTION_FORWARD, "", "Also tell running jobs' machines, as is always done"},
    {0},
};

struct edit {
    const char *pool, *name;
    bool is_dry_run;
    struct selection jobs;
    struct classad *changes;
    struct attr_set order; /* of the changes, as they were given */
};

/* Stands in the command line for a value that has been used: one such as -5 must not pass for an option. */
static char used_value[] = "";

static bool has_restriction(const struct edit *edit)
{
    return edit->jobs.targets.count || edit->jobs.constraints.count;
}

static bool add_owner(struct edit *edit, const char *owner, struct error *err)
{
    AUTO_BUFFER struct buffer constraint = {0};
    buffer_add_text(&constraint, strchr(owner, '@') ? "User == " : "Owner == ");
    string_literal_print(owner, &constraint);
    return selection_add_constraint(&edit->jobs, buffer_text(&constraint), "-owner", err);
}

static bool add_job_ids(struct edit *edit, const char *list, struct error *err)
{
    AUTO_STRINGS struct strings ids = {0};
    strings_split(&ids, list, LIST_SEPARATORS);
    if (!ids.count)
        return error_set(err, ERROR_INVALID, "-jobids requires job ids or clusters, as in 12.0,13");
    VEC_FOREACH (text, &ids) {
        struct job_id id;
        if (!job_id_parse(*text, &id))
            return error_set(err, ERROR_INVALID, "'%.100s' is not a job id or a cluster", *text);
        strings_add(&edit->jobs.targets, *text);
    }
    return true;
}

static bool add_change(struct edit *edit, const struct option_use *use, struct error *err)
{
    const char *equals = strchrnul(use->typed, '=');
    AUTO_FREE char *typed_name = xstrndup(use->typed, (size_t)(equals - use->typed));
    const char *name = text_trim(typed_name), *value = *equals ? equals + 1 : use->arguments[0];
    attr_id attr = text_is_name(name) ? attr_of(name) : 0;
    if (!attr)
        return error_set(err, ERROR_INVALID,
                         "Update aborted, illegal attribute-name specified for attribute \"%.100s\"", name);
    if (!value)
        return error_set(err, ERROR_INVALID, "expression required after attribute %s", name);
    if (!*equals)
        use->arguments[0] = used_value;
    AUTO_FREE char *origin = xasprintf("Update aborted, illegal value for %s:", name);
    AUTO_EXPR struct expr *expr = user_expr_parse(value, origin, err);
    if (!expr)
        return false;
    classad_set_expr(edit->changes, attr, expr);
    attr_set_add(&edit->order, attr);
    return true;
}

static bool add_operand(struct edit *edit, const struct option_use *use, struct error *err)
{
    if (use->typed == used_value)
        return true;
    if (!edit->order.count && isdigit((unsigned char)*use->typed))
        return add_job_ids(edit, use->typed, err);
    if (!has_restriction(edit) && !strchr(use->typed, '='))
        return add_owner(edit, use->typed, err);
    return add_change(edit, use, err);
}

static bool add_changes_of(struct classad *ad, void *context)
{
    struct edit *edit = context;
    classad_update(edit->changes, ad);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(ad, &at));)
        attr_set_add(&edit->order, attr);
    return true;
}

static bool read_changes(struct edit *edit, const struct option_use *use, struct error *err)
{
    enum classad_format format = CLASSAD_FORMAT_LONG;
    bool is_known = false;
    return listing_parse_form(use, &format, &is_known, err) &&
           ad_file_read(use->arguments[0], is_known ? &format : NULL, add_changes_of, edit, err);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct edit *edit = context;
    switch (use->id) {
    case OPTION_OPERAND:
        return add_operand(edit, use, err);
    case OPTION_CONSTRAINT:
        return selection_add_constraint(&edit->jobs, use->arguments[0], "-constraint", err);
    case OPTION_OWNER:
        return add_owner(edit, use->arguments[0], err);
    case OPTION_JOB_IDS:
        return add_job_ids(edit, use->arguments[0], err);
    case OPTION_EDITS:
        return read_changes(edit, use, err);
    case OPTION_NAME:
        edit->name = use->arguments[0];
        return true;
    case OPTION_POOL:
        edit->pool = use->arguments[0];
        return true;
    default:
        edit->is_dry_run |= use->id == OPTION_DRY_RUN;
        return true;
    }
}

static const char *why_not(const struct msg_acted *result)
{
    if (result->denied)
        return "permission denied: the job is not yours, or IMMUTABLE_JOB_ATTRS or PROTECTED_JOB_ATTRS "
               "forbids it";
    return result->wrong_state ? "the job is leaving the queue, or would grow too large" : "no job matches";
}

static bool perform(const struct edit *edit, struct error *err)
{
    if (!has_restriction(edit))
        return error_set(err, ERROR_INVALID,
                         "no jobs specified: begin with job ids, clusters, a user or -constraint");
    if (!edit->order.count)
        return error_set(err, ERROR_INVALID,
                         "no attributes specified: give NAME VALUE, NAME=VALUE or -edits");

    AUTO_FREE char *targets = selection_targets(&edit->jobs);
    AUTO_FREE char *constraint = selection_constraint(&edit->jobs);
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? client_open_access(config, edit->pool, edit->name, err) : NULL;
    struct msg_edit request = {targets, constraint, edit->changes, .dry_run = edit->is_dry_run};
    struct msg_acted result;
    if (!channel || !client_edit(channel, &request, &result, err))
        return false;
    if (!result.done)
        return error_set(err, ERROR_NOT_FOUND,
                         "Failed to set attribute \"%s\"%s%.500s%s%.500s: %s. No attributes were set.",
                         attr_name(edit->order.items[0]), *targets ? " for job " : "", targets,
                         *constraint ? " by constraint " : "", constraint, why_not(&result));
    VEC_FOREACH (attr, &edit->order)
        (void)printf("%sSet attribute \"%s\" for %" PRIu64 " matching jobs.\n",
                     edit->is_dry_run ? "Can " : "", attr_name(*attr), result.done);
    if (result.denied || result.wrong_state)
        (void)fprintf(stderr, "WARNING: %" PRIu64 " more were left as they are: %s\n",
                      result.denied + result.wrong_state, why_not(&result));
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[OPTION]... {CLUSTER[.PROC]... | USER | -constraint EXPR} {NAME VALUE | NAME=VALUE}...",
        {options, NULL},
        apply};
    struct edit edit = {.changes = classad_new(NULL)};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &edit, &err) && perform(&edit, &err);
    selection_release(&edit.jobs);
    classad_unref(edit.changes);
    attr_set_release(&edit.order);
    return ok ? 0 : command_fail(&err);
}

const struct command command_qedit = {
    .name = "qedit",
    .htcondor_name = "condor_qedit",
    .summary = "Set attributes of jobs in the queue",
    .run = run,
};
