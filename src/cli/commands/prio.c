/* condor_prio: changes the order in which a user's jobs start. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "client/client.h"

enum {
    OPTION_PRIORITY = OPTION_FIRST_OWN,
    OPTION_ALL,
    OPTION_NAME,
    OPTION_POOL,
};

static const struct option_row options[] = {
    {"priority", 1, OPTION_PRIORITY, "N", "Set the priority"},
    {"N", 1, OPTION_OPERAND, "", "Lower it by N; +N raises it"},
    {"all", 1, OPTION_ALL, "", "All the jobs that you may change"},
    {"name", 1, OPTION_NAME, "NAME", "Ask this access point"},
    {"pool", 2, OPTION_POOL, "HOST", "Find it in the pool that this host manages"},
    {0},
};

struct prio {
    const char *pool, *name;
    struct selection jobs;
    bool all, is_given, is_relative;
    int64_t amount;
};

static bool set_amount(struct prio *prio, const char *text, bool is_relative, struct error *err)
{
    if (prio->is_given)
        return error_set(err, ERROR_INVALID, "give only one of -p N, +N and -N");
    prio->is_given = true;
    prio->is_relative = is_relative;
    return (text_to_int(text + (*text == '+'), &prio->amount) && prio->amount == (int32_t)prio->amount) ||
           error_set(err, ERROR_INVALID, "a priority is a whole number of 32 bits, not '%.100s'", text);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct prio *prio = context;
    switch (use->id) {
    case OPTION_OPERAND:
        return strchr("+-", *use->typed) && *use->typed ? set_amount(prio, use->typed, true, err)
                                                        : selection_add_target(&prio->jobs, use->typed, err);
    case OPTION_PRIORITY:
        return set_amount(prio, use->arguments[0], false, err);
    case OPTION_ALL:
        prio->all = true;
        return true;
    default:
        *(use->id == OPTION_NAME ? &prio->name : &prio->pool) = use->arguments[0];
        return true;
    }
}

static bool perform(const struct prio *prio, struct error *err)
{
    if (!prio->is_given)
        return error_set(err, ERROR_INVALID, "You must specify a new priority or priority adjustment.");
    if (!prio->all && !prio->jobs.targets.count)
        return error_set(err, ERROR_INVALID,
                         "no jobs specified: name job ids, clusters or a user, or use -a");

    AUTO_FREE char *targets = selection_targets(&prio->jobs);
    AUTO_AD struct classad *changes = classad_new(NULL);
    if (!prio->is_relative)
        classad_set_int(changes, ATTR("JobPrio"), prio->amount);
    struct msg_edit request = {.targets = prio->all ? "" : targets,
                               .changes = changes,
                               .priority_change = prio->is_relative ? prio->amount : 0};
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? client_open_access(config, prio->pool, prio->name, err) : NULL;
    struct msg_acted result;
    if (!channel || !client_edit(channel, &request, &result, err))
        return false;
    if (!result.done && !result.denied && !prio->all)
        (void)fprintf(stderr, "WARNING: no job in the queue matches %.500s\n", targets);
    return !result.denied ||
           error_set(err, ERROR_DENIED, "permission denied: %" PRIu64 " of the jobs are not yours",
                     result.denied);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "{-p N | +N | -N} [OPTION]... {-a | CLUSTER | CLUSTER.PROC | USER}...", {options}, apply};
    struct prio prio = {0};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &prio, &err) && perform(&prio, &err);
    selection_release(&prio.jobs);
    return ok ? 0 : command_fail(&err);
}

const struct command command_prio = {
    .name = "prio",
    .htcondor_name = "condor_prio",
    .summary = "Change the priority of jobs",
    .run = run,
};
