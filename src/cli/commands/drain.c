/* condor_drain: has the manager empty a machine or a slot, or call that off. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "client/client.h"

enum {
    OPTION_POOL = OPTION_FIRST_OWN,
    OPTION_CANCEL,
    OPTION_REQUEST_ID,
    OPTION_REASON,
    OPTION_CHECK,
    OPTION_START,
    OPTION_VERBOSE,
    OPTION_SPEED,                                      /* plus an enum drain_speed */
    OPTION_AFTERWARDS = OPTION_SPEED + DRAIN_FAST + 1, /* plus an enum drain_completion */
};

static const struct option_row options[] = {
    {"graceful", 1, OPTION_SPEED + DRAIN_GRACEFUL, "", "the default: jobs get their retirement time"},
    {"quick", 1, OPTION_SPEED + DRAIN_QUICK, "", "jobs get their soft signal now"},
    {"fast", 1, OPTION_SPEED + DRAIN_FAST, "", "jobs are killed"},
    {"reason", 3, OPTION_REASON, "TEXT", "published as DrainReason"},
    {"resume-on-completion", 3, OPTION_AFTERWARDS + DRAIN_THEN_RESUME, "", "take jobs again once empty"},
    {"restart-on-completion", 4, OPTION_AFTERWARDS + DRAIN_THEN_RESTART, "",
     "restart the execute daemon once empty"},
    {"reconfig-on-completion", 3, OPTION_AFTERWARDS + DRAIN_THEN_RECONFIGURE, "",
     "reconfigure and resume once empty"},
    {"exit-on-completion", 1, OPTION_AFTERWARDS + DRAIN_THEN_EXIT, "",
     "turn the execute daemon off once empty"},
    {"check", 2, OPTION_CHECK, "EXPR", "drain nothing unless it is true of every slot"},
    {"start", 1, OPTION_START, "EXPR", "START for as long as a graceful drain waits"},
    {"cancel", 2, OPTION_CANCEL, "", "stop draining"},
    {"request-id", 3, OPTION_REQUEST_ID, "ID", "cancel only this request"},
    {"pool", 1, OPTION_POOL, "HOST[:PORT]", "ask this manager"},
    {"verbose", 4, OPTION_VERBOSE, "", "print the request's id"},
    {"debug", 1, OPTION_IGNORED, "", NULL},
    {0},
};

struct request {
    struct msg_slot_order order;
    const char *pool;
    const char *drain_option; /* one that makes no sense with -cancel */
    bool is_verbose;
};

static bool take_expression(const struct option_use *use, const char **text, struct error *err)
{
    AUTO_EXPR struct expr *expr = user_expr_parse(use->arguments[0], use->typed, err);
    *text = use->arguments[0];
    return expr;
}

static bool apply_to_drain(struct msg_slot_order *order, const struct option_use *use, struct error *err)
{
    if (use->id == OPTION_CHECK || use->id == OPTION_START)
        return take_expression(use, use->id == OPTION_CHECK ? &order->check : &order->start, err);
    if (use->id >= OPTION_AFTERWARDS && order->afterwards)
        return error_set(err, ERROR_INVALID, "'%s' conflicts with an earlier -on-completion option",
                         use->typed);
    if (use->id == OPTION_REASON)
        order->reason = use->arguments[0];
    else if (use->id >= OPTION_AFTERWARDS)
        order->afterwards = (uint64_t)(use->id - OPTION_AFTERWARDS);
    else
        order->speed = (uint64_t)(use->id - OPTION_SPEED);
    return true;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    switch (use->id) {
    case OPTION_OPERAND:
        if (request->order.target)
            return error_set(err, ERROR_INVALID, "unexpected '%s': name one machine or slot", use->typed);
        request->order.target = use->typed;
        return true;
    case OPTION_POOL:
        request->pool = use->arguments[0];
        return true;
    case OPTION_CANCEL:
        request->order.action = SLOT_ACTION_CANCEL_DRAIN;
        return true;
    case OPTION_REQUEST_ID:
        request->order.request_id = use->arguments[0];
        return true;
    case OPTION_VERBOSE:
        request->is_verbose = true;
        return true;
    default:
        request->drain_option = use->typed;
        return apply_to_drain(&request->order, use, err);
    }
}

static bool is_consistent(const struct request *request, struct error *err)
{
    const struct msg_slot_order *order = &request->order;
    bool cancels = order->action == SLOT_ACTION_CANCEL_DRAIN;
    if (!order->target)
        return error_set(err, ERROR_INVALID, "name one machine, or one slot as SLOT@MACHINE");
    if (cancels && request->drain_option)
        return error_set(err, ERROR_INVALID, "%s may not be used with -cancel", request->drain_option);
    if (!cancels && order->request_id)
        return error_set(err, ERROR_INVALID, "-request-id may only be used with -cancel");
    return !order->start || order->speed == DRAIN_GRACEFUL ||
           error_set(err, ERROR_INVALID, "-start is only for a graceful drain");
}

static bool send_order(const struct request *request, struct error *err)
{
    const struct msg_slot_order *order = &request->order;
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel = config ? client_open_manager(config, request->pool, err) : NULL;
    const struct message *answer =
        channel ? client_call(channel, MSG_FROM(slot_order, *order), MSG_SLOTS_ORDERED, err) : NULL;
    if (!answer)
        return false;
    if (order->action == SLOT_ACTION_CANCEL_DRAIN)
        (void)printf("Sent request to cancel draining on %s\n", order->target);
    else if (answer->slots_ordered.whole_machine)
        (void)printf("Sent request to drain the startd %s. All of its slots are drained.\n", order->target);
    else
        (void)printf(
            "Sent request to drain the slot %s. Only this slot is drained; any others on its machine "
            "still take jobs.\n",
            order->target);
    if (request->is_verbose && order->action == SLOT_ACTION_DRAIN)
        (void)printf("\tRequest id: %s\n", answer->slots_ordered.request_id);
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]... MACHINE|SLOT@MACHINE", {options}, apply};
    struct request request = {0};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && is_consistent(&request, &err) &&
              send_order(&request, &err);
    return ok ? 0 : command_fail(&err);
}

const struct command command_drain = {
    .name = "drain",
    .htcondor_name = "condor_drain",
    .summary = "Empty a machine, or one of its slots",
    .run = run,
};
