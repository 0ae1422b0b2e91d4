#include "cli/submit/request.h"

#include "cli/options/option_table.h"
#include "config/condition.h"

enum {
    OPTION_TERSE = OPTION_FIRST_OWN,
    OPTION_VERBOSE,
    OPTION_UNUSED,
    OPTION_FILE,
    OPTION_APPEND,
    OPTION_QUEUE,
    OPTION_BATCH_NAME,
    OPTION_BATCH_ID,
    OPTION_DRY_RUN,
    OPTION_DUMP,
    OPTION_DISABLE,
    OPTION_ALLOW_CRLF,
    OPTION_MAX_JOBS,
    OPTION_SINGLE_CLUSTER,
    OPTION_FACTORY,
    OPTION_INTERACTIVE,
    OPTION_NAME,
    OPTION_POOL,
    OPTION_SPOOL,
    OPTION_REMOTE,
    OPTION_WAIT,
    OPTION_JSON,
};

static const struct option_row rows[] = {
    {"terse", 3, OPTION_TERSE, "", "Print only the range of job ids"},
    {"verbose", 1, OPTION_VERBOSE, "", "Print each job's ad"},
    {"unused", 1, OPTION_UNUSED, "", "Do not warn of names that are set and never used"},
    {"file", 2, OPTION_FILE, "FILE", "The submit file; - is standard input"},
    {"address", 3, OPTION_NAME, "ADDRESS", NULL},
    {"append", 1, OPTION_APPEND, "COMMAND", "Add a command just before each queue statement"},
    {"queue", 1, OPTION_QUEUE, "ARGUMENTS...", "The queue statement, for a file that has none"},
    {"batch-name", 1, OPTION_BATCH_NAME, "NAME", "What condor_q calls these jobs"},
    {"batch-id", 7, OPTION_BATCH_ID, "ID", "Show these jobs with others of the same id"},
    {"dry-run", 3, OPTION_DRY_RUN, "[:] FILE",
     "Queue nothing, and write the ads to FILE, or - for the screen"},
    {"dump", 2, OPTION_DUMP, "FILE", "The same, with every job's ad whole"},
    {"disable", 3, OPTION_DISABLE, "", "Do not check input files and output directories"},
    {"allow-crlf-script", 8, OPTION_ALLOW_CRLF, "", "In a dry run too, only warn of CRLF in a #! line"},
    {"maxjobs", 3, OPTION_MAX_JOBS, "NUMBER", "Queue nothing if there would be more jobs than this"},
    {"single-cluster", 3, OPTION_SINGLE_CLUSTER, "", "No effect: a submission is always one cluster"},
    {"name", 1, OPTION_NAME, "NAME", "Submit to this access point"},
    {"pool", 2, OPTION_POOL, "HOST", "Look for that access point in this pool"},
    {"factory", 2, OPTION_FACTORY, "", "As if the file began with max_materialize = 0"},
    {"spool", 1, OPTION_SPOOL, "", "Send the input now, and keep the results for condor_transfer_data"},
    {"remote", 1, OPTION_REMOTE, "NAME", "The same as -name NAME -spool"},
    {"interactive", 1, OPTION_INTERACTIVE, "",
     "Run a shell in the slot that the job gets, in place of its program"},
    {"wait", 1, OPTION_WAIT, "", "Wait until the jobs have ended, and exit with 2 if one failed"},
    {"json", 1, OPTION_JSON, "", "Print the cluster and its size or, with -wait, how its jobs ended"},
    OPTION_LACKED("password", 2),
    OPTION_LACKED("capabilities", 3),
    OPTION_LACKED("digest", 6),
    {0},
};

static bool set_file(struct submit_request *request, const char *file, struct error *err)
{
    if (request->file)
        return error_set(err, ERROR_INVALID,
                         "both '%s' and '%s' are named as the submit file: submit one at a time",
                         request->file, file);
    request->file = file;
    return true;
}

static bool set_queue(struct submit_request *request, char *const *words, int count, struct error *err)
{
    if (request->queue.size)
        return error_set(err, ERROR_INVALID, "the command line has two queue statements: keep one");
    buffer_add_text(&request->queue, "queue");
    for (int i = 0; i < count; i++)
        buffer_printf(&request->queue, " %s", words[i]);
    return true;
}

static bool append(struct submit_request *request, char *command, struct error *err)
{
    char *arguments = after_word(command + strspn(command, " \t"), "queue");
    if (arguments && *arguments != '=')
        return set_queue(request, &arguments, 1, err);
    strings_add(&request->appended, command);
    return true;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct submit_request *request = context;
    char *argument = use->argument_count ? use->arguments[0] : NULL;
    switch (use->id) {
    case OPTION_OPERAND:
        if (!strchr(use->typed, '='))
            return set_file(request, use->typed, err);
        strings_add(&request->settings, use->typed);
        break;
    case OPTION_FACTORY:
        strings_add(&request->settings, "max_materialize = 0");
        break;
    case OPTION_INTERACTIVE:
        request->is_interactive = true;
        strings_add(&request->settings, "description = interactive job");
        strings_add(&request->appended, "MY.InteractiveJob = true");
        break;
    case OPTION_FILE:
        return set_file(request, argument, err);
    case OPTION_APPEND:
        return append(request, use->arguments[0], err);
    case OPTION_QUEUE:
        return set_queue(request, use->arguments, use->argument_count, err);
    case OPTION_MAX_JOBS:
        return option_number(use, INT64_MIN, &request->max_jobs, err);
    case OPTION_TERSE:
    case OPTION_VERBOSE:
        request->style = use->id == OPTION_TERSE ? STYLE_TERSE : STYLE_VERBOSE;
        break;
    case OPTION_JSON:
        request->style = STYLE_JSON;
        break;
    case OPTION_DRY_RUN:
    case OPTION_DUMP:
        request->ads_file = argument;
        request->whole_ads = use->id == OPTION_DUMP || strstr(use->modifiers, "full");
        break;
    default:
        request->waits |= use->id == OPTION_WAIT;
        request->toggle_unused |= use->id == OPTION_UNUSED;
        request->skip_file_checks |= use->id == OPTION_DISABLE;
        request->allow_crlf_script |= use->id == OPTION_ALLOW_CRLF;
        request->batch_name = use->id == OPTION_BATCH_NAME ? argument : request->batch_name;
        request->batch_id = use->id == OPTION_BATCH_ID ? argument : request->batch_id;
        request->spools |= use->id == OPTION_SPOOL || use->id == OPTION_REMOTE;
        request->name = use->id == OPTION_NAME || use->id == OPTION_REMOTE ? argument : request->name;
        request->pool = use->id == OPTION_POOL ? argument : request->pool;
    }
    return true;
}

bool submit_request_parse(struct submit_request *request, int argc, char **argv, struct error *err)
{
    static const struct option_parser parser = {"[OPTION]... [NAME=VALUE]... [FILE]\n\n"
                                                "Examples:\n"
                                                "  kuntur submit sweep.sub\n"
                                                "  kuntur submit --wait sweep.sub && ./plot",
                                                {rows, NULL},
                                                apply};
    if (!options_parse(&parser, argc, argv, request, err))
        return false;
    if (request->waits && (request->ads_file || request->is_interactive))
        return error_set(err, ERROR_INVALID, "-wait cannot be used with -dry-run, -dump or -interactive");
    if (request->style == STYLE_USUAL && request->file && text_equal(request->file, "-"))
        request->style = STYLE_VERBOSE;
    return true;
}

void submit_request_release(struct submit_request *request)
{
    strings_release(&request->settings);
    strings_release(&request->appended);
    buffer_release(&request->queue);
}
