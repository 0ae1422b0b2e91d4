/* condor_ssh_to_job: a shell or a command among a running job's processes. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/reach/shell.h"

enum {
    OPTION_SHELLS = OPTION_FIRST_AFTER_REACH,
    OPTION_REMOVE,
    OPTION_TERMINAL,
    OPTION_NOT_NEEDED,
};

static const struct option_row options[] = {
    {"shells", 2, OPTION_SHELLS, "LIST", "Try these shells, between commas, rather than $SHELL"},
    {"remove-on-interrupt", 1, OPTION_REMOVE, "", "Remove the job if the wait or the session is broken off"},
    {"t", 1, OPTION_TERMINAL, "", "Give a command a terminal; -T gives a shell none"},
    {"T", 1, OPTION_TERMINAL, "", NULL},
    {"keygen-options", 1, OPTION_NOT_NEEDED, "OPTIONS", NULL},
    {"x", 1, OPTION_NOT_NEEDED, "", NULL},
    {"X", 1, OPTION_IGNORED, "", NULL},
    OPTION_LACKED("ssh", 2),
    {0},
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct shell_request *request = context;
    if (use->id == OPTION_SHELLS)
        request->shells = use->arguments[0];
    else if (use->id == OPTION_TERMINAL)
        request->wants_terminal = strchr(use->typed, 't');
    request->reach.removes_on_interrupt |= use->id == OPTION_REMOVE;
    return reach_apply(&request->reach, use, err);
}

/* As with ssh, options may follow the job's id, and the words after them are joined for the shell. */
static int find_command(int argc, char **argv)
{
    int at = 1;
    for (struct job_id id; at < argc && !job_id_parse(argv[at++], &id);)
        continue;
    while (at < argc && argv[at][0] == '-')
        at++;
    return at;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[OPTION]... JOB [COMMAND]...", {options, reach_options}, apply};
    int first = find_command(argc, argv);
    AUTO_BUFFER struct buffer command = {0};
    strings_join(&(struct strings){.items = argv + first, .count = (size_t)(argc - first)}, " ", &command);
    struct shell_request request = {.command = buffer_text(&command),
                                    .wants_terminal = !command.size && isatty(STDIN_FILENO)};
    struct error err;
    if (!options_parse(&parser, first, argv, &request, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    return config ? shell_run(&request, config) : command_fail(&err);
}

const struct command command_ssh_to_job = {
    .name = "ssh_to_job",
    .htcondor_name = "condor_ssh_to_job",
    .summary = "Run a shell or a command inside a running job",
    .run = run,
};
