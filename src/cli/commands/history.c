/* condor_history: the jobs that have left the queue, newest first. */
#include "cli/command.h"
#include "cli/view/fetch.h"
#include "cli/view/printer.h"
#include "client/jobs.h"

struct history {
    struct listing listing;
    struct fetch fetch;
    char *since;
};

enum {
    OPTION_NAME = OPTION_AFTER_LISTING,
    OPTION_FORWARDS,
    OPTION_BACKWARDS,
    OPTION_SINCE,
    OPTION_COMPLETED_SINCE,
    OPTION_SCAN_LIMIT,
    OPTION_USUAL,
};

static const struct option_row options[] = {
    {"name", 1, OPTION_NAME, "NAME", "Ask this access point"},
    {"file", 2, OPTION_FILE, "[:FORM] FILE", "Read a file of ads, oldest first, such as HTCondor's history"},
    {"userlog", 1, OPTION_EVENT_LOG, "FILE", "Read the jobs from an event log"},
    {"forwards", 4, OPTION_FORWARDS, "", "List the oldest first"},
    {"nobackwards", 3, OPTION_FORWARDS, "", NULL},
    {"backwards", 1, OPTION_BACKWARDS, "", "List the newest first, as usual"},
    {"since", 4, OPTION_SINCE, "JOB|EXPR", "Stop at this job, or at the first of which this is true"},
    {"completedsince", 3, OPTION_COMPLETED_SINCE, "TIME", "Stop at the first job that was complete by then"},
    {"scanlimit", 4, OPTION_SCAN_LIMIT, "N", "Look at no more than N jobs"},
    {"match", 1, OPTION_LIMIT, "N", NULL},
    {"local", 3, OPTION_USUAL, "", NULL},
    {"schedd", 3, OPTION_USUAL, "", NULL},
    {"stream-results", 6, OPTION_USUAL, "[:]", NULL},
    {"no-librarian", 12, OPTION_USUAL, "", NULL},
    OPTION_LACKED("startd", 3),
    OPTION_LACKED("epochs", 2),
    OPTION_LACKED("transfer-history", 2),
    OPTION_LACKED("daemon", 3),
    OPTION_LACKED("directory", 3),
    OPTION_LACKED("search", 3),
    OPTION_LACKED("extract", 3),
    OPTION_LACKED("type", 2),
    {0},
};

static const struct column_spec columns[] = {
    {"ClusterId", " ID         ", 0, COLUMN_AUTO, .renderer = "JOB_ID"},
    {"Owner", "OWNER", -14, COLUMN_CUTS, .renderer = "OWNER", .absent = "??"},
    {"QDate", "  SUBMITTED", 11, .renderer = "QDATE", .absent = "??"},
    {"RemoteWallClockTime ?: (RemoteUserCpu ?: 0)", "  RUN_TIME  ", 12, .format = "%T"},
    {"JobStatus", "ST", 0, COLUMN_AUTO, .renderer = "JOB_STATUS"},
    {"CompletionDate", "  COMPLETED", 11, .renderer = "QDATE"},
    {"Cmd", "CMD", .renderer = "JOB_DESCRIPTION"},
    {0},
};

/* Takes "condition". */
static bool stop_at(struct history *history, const struct option_use *use, char *condition, struct error *err)
{
    free(history->since);
    history->fetch.query.since = history->since = condition;
    AUTO_EXPR struct expr *expr = user_expr_parse(use->arguments[0], use->typed, err);
    return expr != NULL;
}

static char *since_condition(const char *argument)
{
    struct job_id id;
    return job_id_parse(argument, &id) ? job_id_constraint(id) : xstrdup(argument);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct history *history = context;
    int64_t number = 0;
    switch (use->id) {
    case OPTION_NAME:
        history->fetch.name = use->arguments[0];
        return true;
    case OPTION_FORWARDS:
    case OPTION_BACKWARDS:
        history->fetch.query.forwards = use->id == OPTION_FORWARDS;
        return true;
    case OPTION_SINCE:
        return stop_at(history, use, since_condition(use->arguments[0]), err);
    case OPTION_COMPLETED_SINCE:
        return stop_at(history, use, xasprintf("CompletionDate <= (%s)", use->arguments[0]), err);
    case OPTION_SCAN_LIMIT:
        if (!option_number(use, INT64_MIN, &number, err))
            return false;
        history->fetch.query.scan_limit = (uint64_t)MAX(number, 0);
        return true;
    case OPTION_USUAL:
        return true;
    default:
        return listing_apply(&history->listing, use, err);
    }
}

static bool show(struct history *history, struct error *err)
{
    struct listing *listing = &history->listing;
    if (history->since && history->fetch.query.forwards)
        return error_set(err, ERROR_INVALID,
                         "-forwards cannot be combined with -since or -completedsince: use -constraint");
    if (!listing_load(listing, err) ||
        (listing->output == OUTPUT_STANDARD && !listing_add_standard_columns(listing, columns, err)) ||
        !listing_append_columns(listing, err))
        return false;

    struct printer printer;
    printer_start(&printer, listing, NULL);
    history->fetch.visit = printer_add;
    history->fetch.context = &printer;
    bool ok = listing_fetch(listing, &history->fetch, NULL, err);
    printer_flush(&printer);
    return printer_finish(&printer, ok, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[CLUSTER | CLUSTER.PROC | USER]... [OPTION]...", {options, listing_options}, apply};
    struct history history = {.listing.source = QUERY_HISTORY};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &history, &err) && show(&history, &err);
    listing_release(&history.listing);
    free(history.since);
    return ok ? 0 : command_fail(&err);
}

const struct command command_history = {
    .name = "history",
    .htcondor_name = "condor_history",
    .summary = "List the jobs that have left the queue",
    .run = run,
};
