/* kuntur import. */
#include "cli/command.h"
#include "cli/options/option_table.h"

enum {
    OPTION_QUEUE_LOG = OPTION_FIRST_OWN,
    OPTION_HISTORY,
    OPTION_DRY_RUN,
    OPTION_JSON
};

static const struct option_row options[] = {
    {"dry-run", 1, OPTION_DRY_RUN, "", "Only report; HTCondor and Kuntur may be running"},
    {"queue-log", 1, OPTION_QUEUE_LOG, "FILE", "HTCondor's JOB_QUEUE_LOG, if it is not in SPOOL"},
    {"history", 2, OPTION_HISTORY, "FILE", "Its HISTORY, likewise"},
    {"json", 1, OPTION_JSON, "", "Report as JSON"},
    {0},
};

/* As kuntur-import takes them. */
struct request {
    const char *source, *queue_log, *history, *dry_run, *json;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_OPERAND && request->source)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one SPOOL", use->typed);
    if (use->id == OPTION_OPERAND)
        request->source = use->typed;
    else if (use->id == OPTION_QUEUE_LOG || use->id == OPTION_HISTORY)
        *(use->id == OPTION_HISTORY ? &request->history : &request->queue_log) = use->arguments[0];
    else
        *(use->id == OPTION_JSON ? &request->json : &request->dry_run) = use->typed;
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[OPTION...] SPOOL\n\nExample, as root, with HTCondor and Kuntur both stopped:\n"
        "  kuntur import /var/spool/condor\n\n"
        "Exit status: 0 all was carried, 2 all but what is listed, 1 nothing.\n",
        {options},
        apply};
    struct request request = {NULL, "", "", "", ""};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err))
        return command_fail(&err);
    if (request.source)
        (void)command_become((const char *[]){"kuntur-import", request.source, request.queue_log,
                                              request.history, request.dry_run, request.json, NULL},
                             &err);
    else
        error_fill(&err, ERROR_INVALID, "name HTCondor's SPOOL, which its 'condor_config_val SPOOL' prints");
    return command_fail(&err);
}

const struct command command_import = {
    .name = "import",
    .summary = "Take over the jobs, history and priorities of a stopped HTCondor",
    .run = run,
};
