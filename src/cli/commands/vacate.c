/* condor_vacate: evicts the jobs on machines or slots. */
#include <stdio.h>

#include "classad/eval.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "client/client.h"

enum {
    OPTION_GRACEFUL = OPTION_FIRST_OWN,
    OPTION_FAST,
    OPTION_POOL,
    OPTION_NAME,
    OPTION_ADDRESS,
    OPTION_CONSTRAINT,
    OPTION_ALL,
};

static const struct option_row options[] = {
    {"graceful", 1, OPTION_GRACEFUL, "", "the default: jobs get their soft signal"},
    {"fast", 1, OPTION_FAST, "", "jobs are killed"},
    {"name", 1, OPTION_NAME, "NAME", "that machine or slot, rather than this machine"},
    {"addr", 2, OPTION_ADDRESS, "ADDRESS", "the machine at <HOST:PORT>"},
    {"constraint", 1, OPTION_CONSTRAINT, "EXPR", "the slots that it is true of"},
    {"all", 2, OPTION_ALL, "", "every slot in the pool"},
    {"pool", 1, OPTION_POOL, "HOST[:PORT]", "ask this manager"},
    {"debug", 1, OPTION_IGNORED, "", NULL},
    {0},
};

struct request {
    enum drain_speed speed;
    const char *pool;
    struct strings targets;
    struct selection selection;
};

static bool select_address(struct request *request, const char *address, struct error *err)
{
    AUTO_BUFFER struct buffer constraint = {0};
    buffer_add_text(&constraint, "MyAddress == ");
    string_literal_print(address, &constraint);
    return selection_add_constraint(&request->selection, constraint.data, "-addr", err);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    const char *value = use->argument_count ? use->arguments[0] : use->typed;
    if (use->id == OPTION_ALL || use->id == OPTION_CONSTRAINT)
        return selection_add_constraint(&request->selection, use->id == OPTION_ALL ? "true" : value,
                                        use->typed, err);
    if (use->id == OPTION_ADDRESS || (use->id == OPTION_OPERAND && *value == '<'))
        return select_address(request, value, err);
    if (use->id == OPTION_POOL)
        request->pool = value;
    else if (use->id == OPTION_GRACEFUL || use->id == OPTION_FAST)
        request->speed = use->id == OPTION_FAST ? DRAIN_FAST : DRAIN_GRACEFUL;
    else
        strings_add(&request->targets, value);
    return true;
}

static bool add_slot(struct classad *slot, void *targets)
{
    strings_add(targets, classad_get_string(slot, ATTR("Name"), ""));
    return true;
}

/* Only claimed slots: a partitionable one would take all of its dynamic slots along. */
static bool find_targets(struct channel *channel, const struct config *config, struct request *request,
                         struct error *err)
{
    if (!request->selection.constraints.count) {
        if (!request->targets.count)
            strings_add(&request->targets, config_string(config, KNOB_FULL_HOSTNAME));
        return true;
    }
    if (!selection_add_constraint(&request->selection, "Submitter =!= undefined", "claims", err))
        return false;
    AUTO_FREE char *constraint = selection_constraint(&request->selection);
    struct msg_query query = {
        .source = QUERY_POOL, .ad_type = "Machine", .constraint = constraint, .projection = "Name"};
    return client_query(channel, &query, add_slot, &request->targets, NULL, err);
}

static int vacate(struct request *request)
{
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    AUTO_CHANNEL struct channel *channel = config ? client_open_manager(config, request->pool, &err) : NULL;
    if (!channel || !find_targets(channel, config, request, &err))
        return command_fail(&err);
    int status = 0;
    VEC_FOREACH (target, &request->targets) {
        const struct message *order =
            MSG(slot_order, .action = SLOT_ACTION_VACATE, .target = *target, .speed = request->speed);
        if (client_call(channel, order, MSG_SLOTS_ORDERED, &err))
            (void)printf("Sent \"Vacate-%s%s\" command to startd %s\n",
                         strchr(*target, '@') ? "Claim" : "All-Claims",
                         request->speed == DRAIN_FAST ? "-Fast" : "", *target);
        else
            status = command_fail(&err);
    }
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]... [MACHINE|SLOT@MACHINE]...", {options}, apply};
    struct request request = {0};
    struct error err;
    int status = options_parse(&parser, argc, argv, &request, &err) ? vacate(&request) : command_fail(&err);
    strings_release(&request.targets);
    selection_release(&request.selection);
    return status;
}

const struct command command_vacate = {
    .name = "vacate",
    .htcondor_name = "condor_vacate",
    .summary = "Evict the jobs on machines or slots",
    .run = run,
};
