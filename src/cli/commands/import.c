/* kuntur import. */
#include "cli/command.h"
#include "cli/options/option_table.h"

struct request {
    const char *form, *source;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_OPERAND && request->source)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one SPOOL", use->typed);
    if (use->id == OPTION_OPERAND)
        request->source = use->typed;
    else
        request->form = "json";
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {{"json", 1, OPTION_FIRST_OWN, "", "report as JSON"}, {0}};
    static const struct option_parser parser = {
        "[--json] SPOOL\n\nExample, with HTCondor and Kuntur both stopped:\n  kuntur import "
        "/var/spool/condor\n\n"
        "Exit status: 0 all was carried, 2 all but what is listed, 1 nothing.\n",
        {options},
        apply};
    struct request request = {.form = "text"};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err))
        return command_fail(&err);
    if (request.source)
        (void)command_become((const char *[]){"kuntur-import", request.form, request.source, NULL}, &err);
    else
        error_fill(&err, ERROR_INVALID, "name HTCondor's SPOOL, which its 'condor_config_val SPOOL' prints");
    return command_fail(&err);
}

const struct command command_import = {
    .name = "import",
    .summary = "Take over the jobs, history and priorities of a stopped HTCondor",
    .run = run,
};
