#include "cli/run/shell_command.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/options/selection.h"
#include "cli/options/spelling.h"
#include "cli/run/errand.h"

static const char usage[] =
    "Usage: %s [-u UNIVERSE] [-getenv] [-a SUBMIT_COMMAND]... \"SHELL COMMAND\"\n"
    "Runs the command as a job, and prints its output once it has ended.\n"
    "CONDOR_ARCH, CONDOR_OPSYS and CONDOR_REQUIREMENTS in the environment choose the machine.\n";

struct request {
    struct buffer script, commands;
    bool wants_help;
};

static void add_requirement(struct buffer *all, const char *variable, const char *attr)
{
    const char *value = getenv(variable);
    if (!value || !*value)
        return;
    buffer_add_text(all, all->size ? " && (" : "(");
    if (attr) {
        buffer_printf(all, "%s == ", attr);
        string_literal_print(value, all);
    } else {
        buffer_add_text(all, value);
    }
    buffer_add_char(all, ')');
}

/* Whatever is not one of these options belongs to the command, as in "condor_run ls -l". */
static bool parse(struct request *request, char **argv, struct error *err)
{
    for (argv++; *argv; argv++) {
        bool is_universe = option_is(*argv, "universe", 1);
        const char *joined_universe = request->script.size ? NULL : text_after(*argv, "-u");
        if (is_universe || option_is(*argv, "append", 1)) {
            if (!argv[1])
                return error_set(err, ERROR_INVALID, "%s needs a value after it", *argv);
            buffer_printf(&request->commands, "%s%s\n", is_universe ? "universe = " : "", *++argv);
        } else if (joined_universe) {
            buffer_printf(&request->commands, "universe = %s\n", joined_universe);
        } else if (option_is(*argv, "getenv", 6)) {
            buffer_add_text(&request->commands, "getenv = true\n");
        } else if (!request->script.size && option_is(*argv, "help", 1)) {
            return request->wants_help = true;
        } else {
            buffer_printf(&request->script, "%s ", *argv);
        }
    }
    return request->script.size ||
           error_set(err, ERROR_INVALID, "name a shell command to run; -help explains");
}

static int perform(const struct request *request)
{
    const char *shell = getenv("SHELL");
    AUTO_BUFFER struct buffer requirements = {0};
    add_requirement(&requirements, "CONDOR_REQUIREMENTS", NULL);
    add_requirement(&requirements, "CONDOR_ARCH", "Arch");
    add_requirement(&requirements, "CONDOR_OPSYS", "OpSys");
    AUTO_FREE char *script =
        xasprintf("#!%s\n%s\n", shell && *shell ? shell : "/bin/sh", request->script.data);
    AUTO_FREE char *description = xasprintf("requirements = %s\n%squeue\n", buffer_text(&requirements),
                                            buffer_text(&request->commands));
    struct errand errand = {.description = description, .script = script};
    struct error err;
    bool ok = errand_perform(&errand, &err);
    const struct ending *failure = errand.verdict.failures.items;
    if (ok && failure && failure->way == ENDED_BY_SIGNAL)
        (void)fprintf(stderr, "Condor job killed by signal %d.\n", failure->number);
    if (ok && failure && failure->way == ENDED_BY_REMOVAL)
        ok = error_set(&err, ERROR_INVALID, "The job was aborted");
    int status = ok ? errand_status(&errand, 1) : command_fail(&err);
    verdict_release(&errand.verdict);
    return status;
}

int shell_command_run(char **argv)
{
    struct request request = {0};
    struct error err;
    int status = !parse(&request, argv, &err) ? command_fail(&err)
                 : request.wants_help         ? printf(usage, argv[0]) < 0
                                              : perform(&request);
    buffer_release(&request.script);
    buffer_release(&request.commands);
    return status;
}
