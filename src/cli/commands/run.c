/* kuntur run: runs a command on the pool as if it ran here, once or for each line of a file. */
#include <stdio.h>

#include "base/words.h"
#include "classad/eval.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/run/errand.h"
#include "cli/run/shell_command.h"
#include "config/source.h"
#include "submit/size.h"

#define PLACEHOLDER "{}"

enum {
    OPTION_CPUS = OPTION_FIRST_OWN,
    OPTION_GPUS,
    OPTION_MEMORY,
    OPTION_DISK,
    OPTION_REQUIRE,
    OPTION_APPEND,
    OPTION_INPUT,
    OPTION_ENV,
    OPTION_GETENV,
    OPTION_EACH,
    OPTION_JSON,
    EXIT_NOT_RUN = 125
};

static const char usage[] =
    "[OPTION]... -- COMMAND [ARGUMENT]...\n\n"
    "Runs the command on the pool, shows its output as it comes, and exits with its exit code, or with\n"
    "125 if it could not be run. Ctrl-C removes the job. No shell reads the arguments.\n\n"
    "Examples:\n"
    "  kuntur run --cpus 4 --memory 8G -- ./simulate --steps 1000\n"
    "  kuntur run -- sh -c 'hostname; nproc'\n"
    "  kuntur run --each files.txt --input {} -- sha256sum {}";

static const struct option_row options[] = {
    {"cpus", 1, OPTION_CPUS, "NUMBER", "Request this many cores"},
    {"memory", 1, OPTION_MEMORY, "SIZE", "Request this much memory, such as 4G"},
    {"disk", 1, OPTION_DISK, "SIZE", "Request this much disk, such as 20G"},
    {"gpus", 2, OPTION_GPUS, "NUMBER", "Request this many GPUs"},
    {"require", 1, OPTION_REQUIRE, "EXPRESSION", "Run only on machines of which this is true"},
    {"input", 1, OPTION_INPUT, "FILE", "Take this file or folder along, if the machine cannot see it"},
    {"env", 2, OPTION_ENV, "NAME", "Pass on this variable, as well as PATH, LANG, LC_* and TZ"},
    {"getenv", 2, OPTION_GETENV, "", "Pass on every variable; others can read them in the queue"},
    {"each", 2, OPTION_EACH, "FILE",
     "Run once for each line, which replaces {} or else is the last argument.\n"
     "- is standard input. Exits with 2 if a job failed"},
    {"append", 1, OPTION_APPEND, "COMMAND", "Add a submit command"},
    {"json", 1, OPTION_JSON, "", "Print a line of JSON for each job, with its output and exit code"},
    {0},
};

struct request {
    char **words; /* the command, up to a NULL */
    const char *each;
    struct buffer commands, requirements, variables;
    struct strings inputs, lines;
    bool passes_all_variables, as_json;
};

static void add_replacing(struct buffer *out, const char *text, const char *old, const char *new)
{
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buffer_add(out, text, (size_t)(found - text));
        buffer_add_text(out, new);
    }
    buffer_add_text(out, text);
}

static bool request_amount(struct request *request, const struct option_use *use, const char *resource,
                           struct error *err)
{
    const char *value = use->arguments[0];
    struct size size;
    int64_t number = 0;
    if (use->id == OPTION_MEMORY || use->id == OPTION_DISK) {
        const char *rest = size_read(value, SIZE_MIB, &size);
        if (!rest || *rest || !size.has_unit || size.amount < 1)
            return error_set(err, ERROR_INVALID, "%s requires a size with its unit, such as 4G, not '%.100s'",
                             use->typed, value);
    } else if (!option_number(use, use->id == OPTION_CPUS, &number, err)) {
        return false;
    }
    buffer_printf(&request->commands, "request_%s = %s\n", resource, value);
    return true;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    static const char *const resources[] = {"cpus", "gpus", "memory", "disk"};
    struct request *request = context;
    const char *value = use->argument_count ? use->arguments[0] : "";
    if (use->id == OPTION_OPERAND) { /* the command has begun, and the rest is not ours to read */
        request->words = use->arguments - 1;
        return false;
    }
    if (use->id <= OPTION_DISK)
        return request_amount(request, use, resources[use->id - OPTION_CPUS], err);
    if (use->id == OPTION_ENV && !text_is_name(value))
        return error_set(err, ERROR_INVALID, "%s requires only a name, as in: SEED=1 kuntur run --env SEED",
                         use->typed);
    if (use->id == OPTION_ENV)
        buffer_printf(&request->variables, ", %s", value);
    if (use->id == OPTION_REQUIRE)
        buffer_printf(&request->requirements, "%s(%s)", request->requirements.size ? " && " : "", value);
    if (use->id == OPTION_APPEND)
        buffer_printf(&request->commands, "%s\n", value);
    if (use->id == OPTION_INPUT)
        strings_add(&request->inputs, value);
    request->each = use->id == OPTION_EACH ? value : request->each;
    request->passes_all_variables |= use->id == OPTION_GETENV;
    request->as_json |= use->id == OPTION_JSON;
    return true;
}

static bool parse(struct request *request, int argc, char **argv, struct error *err)
{
    static const struct option_parser parser = {usage, {options}, apply};
    int ours = 1;
    while (ours < argc && !text_equal(argv[ours], "--"))
        ours++;
    if (!options_parse(&parser, ours, argv, request, err))
        return request->words;
    request->words = argv + MIN(ours + 1, argc);
    return *request->words ||
           error_set(err, ERROR_INVALID, "name a command, as in 'kuntur run -- hostname'; --help explains");
}

static bool read_lines(struct request *request, struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    if (!source_from_file(&source, request->each, err))
        return false;
    for (const char *line; (line = source_next_line(&source));)
        if (*line)
            strings_add(&request->lines, line);
    return request->lines.count ||
           error_set(err, ERROR_INVALID, "'%s' has no lines, so there is nothing to run", source.name);
}

static char *filled_in(const struct request *request, const char *text, size_t proc)
{
    AUTO_BUFFER struct buffer filled = {0};
    add_replacing(&filled, text, PLACEHOLDER, request->each ? request->lines.items[proc] : PLACEHOLDER);
    return buffer_take(&filled);
}

/* One that is named by a relative path is the user's own, and so travels with the job. */
static bool is_own_program(const char *program)
{
    return *program != '/' && strchr(program, '/');
}

/* The access point would fill in "$$(" from the machine. */
static void set_verbatim(struct classad *job, attr_id attr, const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};
    add_replacing(&escaped, text, "$$(", "$$(DOLLARDOLLAR)(");
    classad_set_string(job, attr, buffer_text(&escaped));
}

/* The shell only searches PATH. A program from above the current directory arrives at the sandbox's top. */
static void set_arguments(struct classad *job, size_t proc, const void *context)
{
    const struct request *request = context;
    AUTO_STRINGS struct strings words = {0};
    strings_add(&words, "-c");
    strings_add(&words, strstr(*request->words, "../") && is_own_program(*request->words)
                            ? "test -e \"$0\" || exec \"./${0##*/}\" \"$@\"; exec \"$0\" \"$@\""
                            : "exec \"$0\" \"$@\"");
    bool is_placed = false;
    for (char **word = request->words; *word; word++) {
        is_placed |= strstr(*word, PLACEHOLDER) != NULL;
        VEC_PUSH(&words, filled_in(request, *word, proc));
    }
    if (request->each && !is_placed)
        strings_add(&words, request->lines.items[proc]);
    AUTO_BUFFER struct buffer text = {0};
    words_print_quoted(&words, &text);
    classad_delete(job, ATTR("Args"));
    set_verbatim(job, ATTR("Arguments"), buffer_text(&text));
    const char *environment = classad_get_string(job, ATTR("Environment"), "");
    if (strstr(environment, "$$("))
        set_verbatim(job, ATTR("Environment"), environment);
}

static bool add_inputs(const struct request *request, size_t proc, struct buffer *out, struct error *err)
{
    buffer_add_text(out, "transfer_input_files = ");
    VEC_FOREACH (input, &request->inputs) {
        AUTO_FREE char *name = filled_in(request, *input, proc);
        if (strpbrk(name, ",\n"))
            return error_set(err, ERROR_INVALID,
                             "a file whose name has a comma or a line break cannot be "
                             "transferred: rename it, or give its folder to --input");
        add_replacing(out, name, "$", "$(DOLLAR)");
        buffer_add_char(out, ',');
    }
    buffer_add_char(out, '\n');
    return true;
}

static bool describe(struct request *request, struct buffer *out, struct error *err)
{
    if (is_own_program(*request->words))
        strings_add(&request->inputs, *request->words);
    AUTO_FREE char *name = xstrdup(basename(*request->words));
    text_make_name(name);
    buffer_printf(out,
                  "executable = /bin/sh\ntransfer_executable = false\nshould_transfer_files = IF_NEEDED\n"
                  "preserve_relative_paths = true\nbatch_name = %s\nrequirements = %s\ngetenv = %s%s\n%s",
                  name, buffer_text(&request->requirements),
                  request->passes_all_variables ? "true" : "PATH, LANG, LC_*, TZ",
                  request->passes_all_variables ? "" : buffer_text(&request->variables),
                  buffer_text(&request->commands));
    bool inputs_vary = false;
    VEC_FOREACH (input, &request->inputs)
        inputs_vary |= strstr(*input, PLACEHOLDER) != NULL;
    size_t jobs = request->each ? request->lines.count : 1, at_once = inputs_vary ? 1 : jobs;
    for (size_t proc = 0; proc < jobs; proc += at_once) {
        if (request->inputs.count && !add_inputs(request, proc, out, err))
            return false;
        buffer_printf(out, "queue %zu\n", at_once);
    }
    return true;
}

static int conclude(struct errand *errand)
{
    if (errand->lines)
        return verdict_tell(&errand->verdict, false);
    const struct ending *failure = errand->verdict.failures.items;
    if (failure && failure->way != ENDED_BY_EXIT) {
        AUTO_FREE char *how = ending_describe(*failure);
        (void)fprintf(stderr, "ERROR: job " JOB_ID_FORMAT " %s\n", JOB_ID_ARGS(failure->job), how);
    }
    return errand_status(errand, EXIT_NOT_RUN);
}

static int perform(struct request *request, int argc, char **argv)
{
    struct error err;
    AUTO_BUFFER struct buffer description = {0};
    bool ok = parse(request, argc, argv, &err) && (!request->each || read_lines(request, &err)) &&
              describe(request, &description, &err);
    struct errand errand = {.description = description.data,
                            .lines = request->each ? &request->lines : NULL,
                            .amend = set_arguments,
                            .context = request,
                            .streams = !request->as_json,
                            .gives_up = true,
                            .as_json = request->as_json};
    int status = EXIT_NOT_RUN;
    if (ok && errand_perform(&errand, &err))
        status = conclude(&errand);
    else if (errand.stopped_by)
        status = STATUS_OF_SIGNAL + errand.stopped_by;
    else
        (void)command_fail(&err);
    verdict_release(&errand.verdict);
    return status;
}

static int run(int argc, char **argv)
{
    if (text_equal(argv[0], command_run.htcondor_name))
        return shell_command_run(argv);
    struct request request = {0};
    int status = perform(&request, argc, argv);
    buffer_release(&request.commands);
    buffer_release(&request.requirements);
    buffer_release(&request.variables);
    strings_release(&request.inputs);
    strings_release(&request.lines);
    return status;
}

const struct command command_run = {
    .name = "run",
    .htcondor_name = "condor_run",
    .summary = "Run a command on the pool, with no submit file",
    .run = run,
};
