#include "cli/host/control.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "cli/command.h"
#include "cli/host/daemons.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "client/client.h"

enum {
    OPTION_GRACEFUL = OPTION_FIRST_OWN,
    OPTION_FAST,
    OPTION_PEACEFUL,
    OPTION_DRAIN,
    OPTION_REASON,
    OPTION_REQUEST_ID,
    OPTION_CHECK,
    OPTION_START,
    OPTION_POOL,
    OPTION_NAME,
    OPTION_ADDRESS,
    OPTION_CONSTRAINT,
    OPTION_ALL,
    OPTION_FULL,
    OPTION_DAEMON,
    OPTION_FIRST_DAEMON, /* then in the order of "daemons" */
};

enum {
    RESTART_PATIENCE_MS = 10000,
    RESTART_POLL_US = 5000,
};

static const char *const daemons[] = {"master", "startd", "schedd", "collector", "negotiator"};

static const struct option_row stop_options[] = {
    {"graceful", 1, OPTION_GRACEFUL, "",
     "the default: turning off evicts jobs, restarting leaves them running"},
    {"fast", 2, OPTION_FAST, "", "kill running jobs at once"},
    {"peaceful", 2, OPTION_PEACEFUL, "", "wait until running jobs have finished"},
    {"force-graceful", 2, OPTION_GRACEFUL, "", "cut an earlier -peaceful short"},
    {"drain", 2, OPTION_DRAIN, "", "drain the machine first; 'condor_drain -cancel' calls it all off"},
    {"reason", 3, OPTION_REASON, "TEXT", "with -drain, as for condor_drain; so are the next three"},
    {"request-id", 3, OPTION_REQUEST_ID, "ID", "the drain's id"},
    {"check", 2, OPTION_CHECK, "EXPR", "do nothing unless it is true of every slot"},
    {"start", 5, OPTION_START, "EXPR", "START for as long as the drain waits"},
    OPTION_LACKED("exec", 1),
    {0},
};

static const struct option_row target_options[] = {
    {"name", 2, OPTION_NAME, "HOST", "that host, rather than this one"},
    {"addr", 2, OPTION_ADDRESS, "ADDRESS", "the master at <HOST:PORT>"},
    {"constraint", 3, OPTION_CONSTRAINT, "EXPR", "the hosts whose masters' ads it is true of"},
    {"all", 2, OPTION_ALL, "", "every host in the pool"},
    {"pool", 2, OPTION_POOL, "HOST[:PORT]", "find the hosts through this manager"},
    {"daemon", 2, OPTION_DAEMON, "NAME", "only this daemon; the options below are short for it"},
    {"subsystem", 2, OPTION_DAEMON, "NAME", NULL},
    {"master", 1, OPTION_FIRST_DAEMON, "", "the master, and with it all the others"},
    {"startd", 2, OPTION_FIRST_DAEMON + 1, "", "the execute daemon"},
    {"schedd", 2, OPTION_FIRST_DAEMON + 2, "", "the access point"},
    {"collector", 3, OPTION_FIRST_DAEMON + 3, "", "the manager"},
    {"negotiator", 2, OPTION_FIRST_DAEMON + 4, "", NULL},
    {"full", 2, OPTION_FULL, "", NULL},
    OPTION_LACKED("kbdd", 1),
    OPTION_LACKED("annex-name", 2),
    OPTION_LACKED("annex-slots", 7),
    {0},
};

struct request {
    struct msg_control order;
    const char *pool;
    struct strings names, addresses;
    struct selection selection;
    bool all, drains;
    struct msg_slot_order drain;
    const char *drain_option; /* one that needs -drain */
};

static bool choose_daemon(struct request *request, const char *name, struct error *err)
{
    if (*request->order.daemon)
        return error_set(err, ERROR_INVALID, "only one daemon can be named, not both %s and %s",
                         request->order.daemon, name);
    request->order.daemon = name;
    return true;
}

static void apply_to_drain(struct request *request, const struct option_use *use)
{
    struct msg_slot_order *drain = &request->drain;
    const char **field = use->id == OPTION_REASON       ? &drain->reason
                         : use->id == OPTION_REQUEST_ID ? &drain->request_id
                         : use->id == OPTION_CHECK      ? &drain->check
                                                        : &drain->start;
    *field = use->arguments[0];
    request->drain_option = use->typed;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    const char *value = use->argument_count ? use->arguments[0] : use->typed;
    switch (use->id) {
    case OPTION_GRACEFUL:
    case OPTION_FAST:
    case OPTION_PEACEFUL:
        request->order.mode = use->id == OPTION_FAST       ? STOP_FAST
                              : use->id == OPTION_PEACEFUL ? STOP_PEACEFUL
                                                           : STOP_GRACEFUL;
        return true;
    case OPTION_DRAIN:
        request->drains = true;
        return true;
    case OPTION_REASON:
    case OPTION_REQUEST_ID:
    case OPTION_CHECK:
    case OPTION_START:
        apply_to_drain(request, use);
        return true;
    case OPTION_POOL:
        request->pool = value;
        return true;
    case OPTION_OPERAND:
    case OPTION_NAME:
    case OPTION_ADDRESS:
        strings_add(use->id == OPTION_ADDRESS || *value == '<' ? &request->addresses : &request->names,
                    value);
        return true;
    case OPTION_CONSTRAINT:
        return selection_add_constraint(&request->selection, value, use->typed, err);
    case OPTION_ALL:
        request->all = true;
        return true;
    case OPTION_FULL: /* as every reconfiguration is */
        return true;
    case OPTION_DAEMON:
        return choose_daemon(request, value, err);
    default:
        return choose_daemon(request, daemons[use->id - OPTION_FIRST_DAEMON], err);
    }
}

/* In HTCondor's words. */
static void print_sent(const struct msg_control *order, const char *target)
{
    static const char *const off_manners[] = {
        [STOP_GRACEFUL] = "", [STOP_FAST] = "-Fast", [STOP_PEACEFUL] = "-Peacefully"};
    static const char *const restart_manners[] = {
        [STOP_GRACEFUL] = "", [STOP_FAST] = "-Fast", [STOP_PEACEFUL] = "-Peaceful"};
    const char *whom = *order->daemon ? "Daemon" : "All-Daemons";
    if (order->action == CONTROL_ON)
        (void)printf("Sent \"Spawn-%s\" command", whom);
    else if (order->action == CONTROL_OFF)
        (void)printf("Sent \"Kill-%s%s\" command", whom, off_manners[order->mode]);
    else if (order->action == CONTROL_RESTART)
        (void)printf("Sent \"Restart%s\" command", restart_manners[order->mode]);
    else
        (void)printf("Sent \"Reconfig\" command");
    bool is_masters_job = order->action == CONTROL_ON || order->action == CONTROL_OFF || !*order->daemon;
    const char *recipient = is_masters_job ? "master" : order->daemon;
    if (is_masters_job && *order->daemon)
        (void)printf(" for \"%s\"", order->daemon);
    (void)printf(" to %s %s\n", target ? recipient : "local", target ?: recipient);
}

/* "target" is NULL for this host. */
static bool send_order(struct channel *channel, struct msg_control order, const char *target,
                       struct error *err)
{
    struct msg_control sent = order;
    sent.host = target;
    if (order.action == CONTROL_RESTART && !*order.daemon)
        sent.daemon = daemons[0];
    if (!client_call(channel, MSG_FROM(control, sent), MSG_OK, err))
        return target ? error_prefix(err, "%s", target) : false;
    print_sent(&order, target);
    return true;
}

/* The execute daemon passes the order to its master once it is empty. */
static bool send_drain(struct channel *manager, const struct request *request, const char *machine,
                       struct error *err)
{
    bool restarts = request->order.action == CONTROL_RESTART;
    struct msg_slot_order drain = request->drain;
    drain.action = SLOT_ACTION_DRAIN;
    drain.target = machine;
    drain.afterwards = restarts ? DRAIN_THEN_RESTART : DRAIN_THEN_EXIT;
    drain.daemon = *request->order.daemon ? request->order.daemon : restarts ? daemons[0] : "*";
    if (!client_call(manager, MSG_FROM(slot_order, drain), MSG_SLOTS_ORDERED, err))
        return error_prefix(err, "%s", machine);
    (void)printf("Sent request to drain %s, and then to %s\n", machine, restarts ? "restart" : "turn off");
    return true;
}

/* So that a script's next command meets the new daemons. The order has been taken either way. */
static void await_restart(const struct config *config)
{
    for (int64_t deadline = clock_steady_ms() + RESTART_PATIENCE_MS; clock_steady_ms() < deadline;) {
        AUTO_AD struct classad *report = host_daemons(config, NULL, &(struct error){0});
        if (report && classad_get_bool(report, ATTR("IsReady"), false))
            return;
        (void)usleep(RESTART_POLL_US);
    }
    (void)fputs("WARNING: the daemons are not ready yet; 'condor_who -daemons' shows which\n", stderr);
}

static bool order_directly(const struct config *config, const struct request *request, const char *address,
                           struct error *err)
{
    AUTO_CHANNEL struct channel *channel = channel_open(config, address, ROLE_MASTER, err);
    if (!channel && !address && err->kind == ERROR_UNAVAILABLE)
        return error_prefix(err, "Can't connect to local master; 'kuntur up' starts it");
    if (!channel || !send_order(channel, request->order, address, err))
        return false;
    if (!address && request->order.action == CONTROL_RESTART && request->order.mode != STOP_PEACEFUL)
        await_restart(config);
    return true;
}

struct search {
    const struct request *request;
    struct strings found, matched; /* masters, and the names asked for that they answer to */
    struct strings drained;        /* the machines of those masters that wait for a drain instead */
    char *managers_host;
};

/* A name with no domain also stands for a host in any domain. */
static bool answers_to(const struct classad *master, const char *name)
{
    const char *rest = text_after_nocase(classad_get_string(master, ATTR("Machine"), ""), name);
    return (rest && (!*rest || (*rest == '.' && !strchr(name, '.')))) ||
           text_equal_nocase(classad_get_string(master, ATTR("Name"), ""), name);
}

static bool gather(struct classad *master, void *context)
{
    struct search *search = context;
    bool is_wanted = search->request->all || !search->request->names.count;
    VEC_FOREACH (name, &search->request->names)
        if (answers_to(master, *name)) {
            strings_add(&search->matched, *name);
            is_wanted = true;
        }
    const char *name = classad_get_string(master, ATTR("Name"), "");
    if (is_wanted && search->request->drains && classad_get_int(master, ATTR("STARTD_StartTime"), 0))
        strings_add(&search->drained, classad_get_string(master, ATTR("Machine"), ""));
    else if (is_wanted && classad_get_int(master, ATTR("COLLECTOR_StartTime"), 0) && !search->managers_host)
        search->managers_host = xstrdup(name);
    else if (is_wanted)
        strings_add(&search->found, name);
    return true;
}

/* Tries every host, and returns how many failed. The manager's own is last, since it relays the others'
 * orders. */
static int order_through_manager(const struct config *config, const struct request *request)
{
    struct error err;
    struct search search = {.request = request};
    AUTO_FREE char *constraint = selection_constraint(&request->selection);
    struct msg_query query = {.source = QUERY_POOL,
                              .ad_type = "DaemonMaster",
                              .constraint = constraint,
                              .projection = "Name Machine COLLECTOR_StartTime STARTD_StartTime"};
    AUTO_CHANNEL struct channel *channel = client_open_manager(config, request->pool, &err);
    bool listed = channel && client_query(channel, &query, gather, &search, NULL, &err);
    if (search.managers_host)
        VEC_PUSH(&search.found, search.managers_host);
    if (listed && !search.found.count && !search.drained.count && !request->names.count)
        listed = error_set(&err, ERROR_NOT_FOUND, "no master matches; 'condor_status -master' lists them");
    int failures = listed ? 0 : command_fail(&err);
    for (size_t i = 0; listed && i < request->names.count; i++)
        if (!strings_contain(&search.matched, request->names.items[i])) {
            error_set(&err, ERROR_NOT_FOUND,
                      "Can't find address for master %s; 'condor_status -master' lists them",
                      request->names.items[i]);
            failures += command_fail(&err);
        }
    for (size_t i = 0; listed && i < search.drained.count; i++)
        if (!send_drain(channel, request, search.drained.items[i], &err))
            failures += command_fail(&err);
    for (size_t i = 0; listed && i < search.found.count; i++)
        if (!send_order(channel, request->order, search.found.items[i], &err))
            failures += command_fail(&err);
    strings_release(&search.found);
    strings_release(&search.drained);
    strings_release(&search.matched);
    return failures;
}

static bool is_consistent(const struct request *request, struct error *err)
{
    const char *daemon = request->order.daemon;
    if (!request->drains)
        return !request->drain_option ||
               error_set(err, ERROR_INVALID, "%s may only be used with -drain", request->drain_option);
    if (request->order.mode != STOP_GRACEFUL)
        return error_set(err, ERROR_INVALID, "-drain may not be used with -fast or -peaceful");
    if (request->addresses.count)
        return error_set(err, ERROR_INVALID,
                         "-drain goes through the manager: give the host's name, not its address");
    return !*daemon || text_equal_nocase(daemon, "master") || text_equal_nocase(daemon, "startd") ||
           error_set(err, ERROR_INVALID, "-drain is for the startd, the master or all daemons, not for %s",
                     daemon);
}

static int carry_out(struct request *request)
{
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    if (!config)
        return command_fail(&err);
    bool needs_manager = request->all || request->names.count || request->selection.constraints.count;
    if (!needs_manager && request->drains && !request->pool) {
        strings_add(&request->names, config_lookup(config, "FULL_HOSTNAME"));
        needs_manager = true;
    }
    if (!needs_manager && !request->addresses.count) {
        if (request->pool)
            error_set(&err, ERROR_INVALID, "-pool needs a host as well: add -name, -constraint or -all");
        return !request->pool && order_directly(config, request, NULL, &err) ? 0 : command_fail(&err);
    }
    int failures = 0;
    VEC_FOREACH (address, &request->addresses)
        if (!order_directly(config, request, *address, &err))
            failures += command_fail(&err);
    return failures + (needs_manager ? order_through_manager(config, request) : 0) > 0;
}

int control_run(enum control_action action, int argc, char **argv)
{
    bool stops = action == CONTROL_OFF || action == CONTROL_RESTART;
    struct option_parser parser = {
        "[OPTION]... [HOST]...", {target_options, stops ? stop_options : NULL}, apply};
    struct request request = {.order = {.action = action, .daemon = ""}};
    struct error err;
    bool is_valid = options_parse(&parser, argc, argv, &request, &err) && is_consistent(&request, &err);
    int status = is_valid ? carry_out(&request) : command_fail(&err);
    strings_release(&request.names);
    strings_release(&request.addresses);
    selection_release(&request.selection);
    return status;
}
