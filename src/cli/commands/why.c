/* kuntur why: why a job or a machine is as it is. */
#include "why/why.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "client/json_text.h"

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    OPTION_OTHER_POOL,
    OPTION_OTHER_ACCESS
};

static const char usage[] =
    "[-json] [-pool HOST] [-name ACCESS_POINT] JOB | MACHINE\n\n"
    "Says why a job is idle, held, slow to start or failed, or why it runs where it does; or why a\n"
    "machine or slot is empty, draining or unhealthy. A cluster stands for its job that most needs\n"
    "explaining. It exits with 0 if all is well, 2 if something has failed or somebody must act,\n"
    "3 if waiting may be enough, and 1 if it cannot tell.\n\n"
    "Examples:\n"
    "  kuntur why 12.3\n"
    "  kuntur why --json 12\n"
    "  kuntur why node7";

static const struct option_row options[] = {
    {"json", 1, OPTION_JSON, "", "Print an object with cause, outlook, summary, details and advice"},
    {"pool", 1, OPTION_OTHER_POOL, "HOST", "Ask this pool's manager"},
    {"name", 1, OPTION_OTHER_ACCESS, "ACCESS_POINT", "The job is at this access point"},
    {0},
};

static const struct {
    int exit_status;
    const char *colour;
} outlooks[] = {
    [WHY_WELL] = {0, "\033[1;32m"}, [WHY_WAITING] = {3, "\033[1;33m"}, [WHY_STUCK] = {2, "\033[1;31m"}};

struct request {
    const char *subject, *pool, *access;
    bool as_json;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_JSON)
        request->as_json = true;
    else if (use->id != OPTION_OPERAND)
        *(use->id == OPTION_OTHER_POOL ? &request->pool : &request->access) = use->arguments[0];
    else if (request->subject)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one job or machine", use->typed);
    else
        request->subject = use->typed;
    return true;
}

static bool ask(const struct request *request, struct why *why, struct error *err)
{
    if (!request->subject)
        return error_set(err, ERROR_INVALID, "name a job or a machine, as in 'kuntur why 12.3'");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    if (!config)
        return false;
    struct job_id id;
    bool is_job = job_id_parse(request->subject, &id);
    AUTO_CHANNEL struct channel *access =
        is_job ? client_open_access(config, request->pool, request->access, err) : NULL;
    if (is_job && !access)
        return false;
    AUTO_CHANNEL struct channel *manager = client_open_manager(config, request->pool, err);
    return is_job ? why_job(access, manager, id, why, err)
                  : manager && why_machine(manager, request->subject, why, err);
}

static void show(const struct why *why, bool as_json)
{
    if (as_json) {
        json_auto_t *object = why_to_json(why);
        json_show(object);
    } else {
        bool in_colour = output_takes_colour();
        (void)printf("%s%s%s\n", in_colour ? outlooks[why->outlook].colour : "", why->summary,
                     in_colour ? "\033[0m" : "");
        VEC_FOREACH (detail, &why->details)
            (void)printf("  %s\n", *detail);
        if (why->advice.count)
            (void)puts("\nWhat to do:");
        VEC_FOREACH (advice, &why->advice)
            (void)printf("  %s\n", *advice);
    }
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {0};
    AUTO_WHY struct why why = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err) || !ask(&request, &why, &err))
        return command_fail(&err);
    show(&why, request.as_json);
    return outlooks[why.outlook].exit_status;
}

const struct command command_why = {
    .name = "why",
    .summary = "Say why a job is not running, or why a machine is empty",
    .run = run,
};
