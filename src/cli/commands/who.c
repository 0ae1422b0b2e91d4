/* condor_who: the jobs that run on this host, or its daemons. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "classad/print.h"
#include "cli/command.h"
#include "cli/host/daemons.h"
#include "cli/view/printer.h"
#include "client/client.h"
#include "net/role.h"

enum {
    OPTION_DAEMONS = OPTION_AFTER_LISTING,
    OPTION_QUICK,
    OPTION_WAIT,
    OPTION_ADDRESS,
    WAIT_POLL_US = 20000,
};

static const struct option_row options[] = {
    {"daemons", 2, OPTION_DAEMONS, "", "list the daemons, not the jobs"},
    {"quickdaemons", 1, OPTION_QUICK, "", "print the master's ad about its daemons"},
    {"wait-for-ready", 2, OPTION_WAIT, "[:SECONDS] EXPR",
     "the same once EXPR is true of it; fail if it is not in time"},
    {"address", 2, OPTION_ADDRESS, "ADDRESS", "ask the host at <HOST:PORT>"},
    OPTION_LACKED("allpids", 3),
    OPTION_LACKED("logdir", 3),
    OPTION_LACKED("pid", 2),
    OPTION_LACKED("pool", 2),
    OPTION_LACKED("jobs", 2),
    OPTION_LACKED("startd", 4),
    OPTION_LACKED("snapshot", 2),
    OPTION_LACKED("statistics", 4),
    OPTION_LACKED("ospool", 2),
    OPTION_LACKED("banner-format", 1),
    {"verbose", 4, OPTION_IGNORED, "", NULL},
    {"diagnostic", 2, OPTION_IGNORED, "", NULL},
    {0},
};

static const struct column_spec job_columns[] = {
    {"RemoteOwner ?: RemoteUser", "OWNER", .flags = COLUMN_AUTO},
    {"ClientMachine", "CLIENT", .flags = COLUMN_AUTO},
    {"regexps(\"^[^0-9]*([^@]*).*\", Name, \"\\1\")", "SLOT", .flags = COLUMN_AUTO},
    {"JobId", "JOB", .flags = COLUMN_AUTO},
    {"time() - JobStart", "  RUNTIME", 12, .format = "%T"},
    {"JobPid", "PID", .flags = COLUMN_AUTO},
    {"JobCmd", "PROGRAM", .flags = COLUMN_AUTO},
    {0},
};

struct request {
    struct listing listing;
    int subject; /* the option that asks for daemons, or 0 for jobs */
    const char *address;
    struct expr *condition;
    int64_t wait_seconds;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_OPERAND)
        return error_set(err, ERROR_INVALID, "unexpected '%s': for another host, give -address", use->typed);
    if (use->id < OPTION_DAEMONS)
        return listing_apply(&request->listing, use, err);
    if (use->id == OPTION_ADDRESS) {
        request->address = use->arguments[0];
        return true;
    }
    request->subject = use->id;
    if (use->id != OPTION_WAIT)
        return true;
    if (*use->modifiers &&
        (!text_to_int(use->modifiers, &request->wait_seconds) || request->wait_seconds < 0))
        return error_set(err, ERROR_INVALID, "'%s' needs a number of seconds after the colon", use->typed);
    expr_unref(request->condition);
    request->condition = user_expr_parse(use->arguments[0], use->typed, err);
    return request->condition;
}

static bool show_jobs(struct request *request, struct error *err)
{
    struct listing *listing = &request->listing;
    bool is_standard = listing->output == OUTPUT_STANDARD;
    if (!selection_add_constraint(&listing->selection, "JobId =!= undefined", "jobs", err) ||
        (!listing->layout.order.count && !sort_keys_add(&listing->layout.order, "Name", false, err)) ||
        (is_standard && !listing_add_standard_columns(listing, job_columns, err)) ||
        !listing_append_columns(listing, err))
        return false;
    AUTO_CHANNEL struct channel *channel = channel_open(listing->config, request->address, ROLE_EXECUTE, err);
    if (!channel && !request->address && err->kind == ERROR_UNAVAILABLE) {
        AUTO_AD struct classad *daemons = host_daemons(listing->config, NULL, err);
        return daemons; /* a host with no execute daemon runs no jobs */
    }
    if (!channel)
        return false;
    AUTO_FREE char *constraint = selection_constraint(&listing->selection);
    struct msg_query query = {
        .source = QUERY_POOL, .ad_type = "Machine", .constraint = constraint, .limit = listing->limit};
    struct printer printer;
    printer_start(&printer, listing, NULL);
    bool ok = client_query(channel, &query, printer_add, &printer, NULL, err);
    if (ok && is_standard && printer.rows)
        buffer_printf(&printer.text, "\n--Startd : %s has %zu job(s) running:\n",
                      request->address ?: config_string(listing->config, KNOB_FULL_HOSTNAME), printer.rows);
    if (ok && printer.rows)
        printer_flush(&printer);
    return printer_finish(&printer, ok, err);
}

static void print_daemon_table(const struct config *config, const struct classad *daemons)
{
    static const char format[] = "%-12s %-6s %-6s %-6s %-6s %-24s %s\n";
    static const struct {
        const char *label;
        enum role role;
    } rows[] = {{"Collector", ROLE_MANAGER},  {"Gateway", ROLE_GATEWAY}, {"Master", ROLE_MASTER},
                {"Negotiator", ROLE_MANAGER}, {"Schedd", ROLE_ACCESS},   {"SharedPort", ROLE_PORT},
                {"Startd", ROLE_EXECUTE}};
    (void)printf("\nLOG directory \"%s\"\n\n", config_string(config, KNOB_LOG));
    (void)printf(format, "Daemon", "Alive", "PID", "PPID", "Exit", "Addr", "Executable");
    (void)printf(format, "------", "-----", "---", "----", "----", "----", "----------");
    AUTO_FREE char *master = xasprintf("%lld", (long long)classad_get_int(daemons, ATTR("MASTER_PID"), 0));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct role_names *names = role_names(rows[i].role);
        int64_t number = classad_get_int(daemons, attr_printf("%s_PID", names->subsystem), -1);
        AUTO_FREE char *pid = xasprintf("%lld", (long long)number);
        if (number >= 0)
            (void)printf(format, rows[i].label, number ? "yes" : "no", number ? pid : "no",
                         number && rows[i].role != ROLE_MASTER ? master : "no", number ? "no" : "yes",
                         classad_get_string(daemons, ATTR("MASTER_Addr"), ""), names->program);
    }
}

static bool show_daemons(const struct request *request, struct error *err)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_AD struct classad *daemons = NULL;
    bool holds;
    for (int64_t start = clock_steady_ms();; (void)usleep(WAIT_POLL_US)) {
        classad_unref(daemons);
        daemons = host_daemons(request->listing.config, request->address, err);
        holds = daemons && (!request->condition ||
                            value_to_bool(eval_expr(evaluator, request->condition, daemons, NULL), false));
        if (holds || (clock_steady_ms() - start) / 1000 >= request->wait_seconds)
            break;
    }
    if (!daemons)
        return false;
    AUTO_BUFFER struct buffer text = {0};
    classad_print_long(daemons, NULL, &text);
    if (request->subject == OPTION_DAEMONS)
        print_daemon_table(request->listing.config, daemons);
    else
        (void)puts(buffer_text(&text));
    return holds || error_set(err, ERROR_UNAVAILABLE, "the condition is not true of this host's daemons");
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]...", {options, listing_options}, apply};
    struct request request = {.listing.source = QUERY_POOL};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && listing_load(&request.listing, &err) &&
              (request.subject ? show_daemons(&request, &err) : show_jobs(&request, &err));
    listing_release(&request.listing);
    expr_unref(request.condition);
    return ok ? 0 : command_fail(&err);
}

const struct command command_who = {
    .name = "who",
    .htcondor_name = "condor_who",
    .summary = "List the jobs or daemons on this host",
    .run = run,
};
