/* kuntur top. The work is kuntur-top's, so that no other command loads ncurses. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/options/option_table.h"

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    OPTION_ONCE,
    OPTION_INTERVAL,
    OPTION_POOL,
    OPTION_NAME,
};

static const char usage[] =
    "[OPTION]...\n\n"
    "A live view of the pool's machines, users and jobs. Tab or 1 to 4 choose the view, the arrow and page\n"
    "keys scroll, and q quits. If the output is not a terminal, it prints one frame; it then exits with 1 "
    "if\n"
    "the manager or the access point did not answer.\n\n"
    "Examples:\n"
    "  kuntur top\n"
    "  kuntur top --interval 10 --pool cm.example.org\n"
    "  kuntur top --json | jq .totals";

static const struct option_row options[] = {
    {"json", 1, OPTION_JSON, "", "Print one frame as a JSON object"},
    {"once", 1, OPTION_ONCE, "", "Print one frame as plain text, even on a terminal"},
    {"interval", 1, OPTION_INTERVAL, "SECONDS", "The time between updates; 2 by default"},
    {"pool", 1, OPTION_POOL, "HOST", "Ask this manager"},
    {"name", 1, OPTION_NAME, "NAME", "List the jobs of this access point"},
    {0},
};

struct request {
    const char *form, *interval, *pool, *name;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    switch (use->id) {
    case OPTION_JSON:
        request->form = "json";
        return true;
    case OPTION_ONCE:
        request->form = request->form ?: "plain";
        return true;
    case OPTION_INTERVAL:
        request->interval = use->arguments[0];
        return option_number(use, 1, &(int64_t){0}, err);
    case OPTION_POOL:
        request->pool = use->arguments[0];
        return true;
    case OPTION_NAME:
        request->name = use->arguments[0];
        return true;
    default:
        return error_set(err, ERROR_INVALID, "unexpected '%s': see 'kuntur top --help'", use->typed);
    }
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {.interval = "2", .pool = "", .name = ""};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err))
        return command_fail(&err);
    const char *form = request.form ?: isatty(STDOUT_FILENO) && isatty(STDIN_FILENO) ? "live" : "plain";
    (void)command_become(
        (const char *[]){"kuntur-top", form, request.interval, request.pool, request.name, NULL}, &err);
    return command_fail(&err);
}

const struct command command_top = {
    .name = "top",
    .summary = "Watch machines, users and jobs, live",
    .run = run,
};
