/* condor_version: the version, or this host's platform. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "config/config.h"

enum {
    OPTION_ARCH = OPTION_FIRST_OWN,
    OPTION_OPSYS,
};

static bool print_part(void *context, const struct option_use *use, struct error *err)
{
    (void)context;
    if (use->id == OPTION_OPERAND)
        return error_set(err, ERROR_INVALID, "unexpected '%s': the options are -arch and -opsys", use->typed);
    CLEANUP(config_free) struct config *detected = config_parse("TOOL", "", err);
    if (detected)
        (void)puts(config_lookup(detected, use->id == OPTION_ARCH ? "ARCH" : "OPSYSANDVER"));
    return detected;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"arch", 1, OPTION_ARCH, "", "print this host's architecture instead"},
        {"opsys", 1, OPTION_OPSYS, "", "print its operating system instead"},
        {0},
    };
    static const struct option_parser parser = {"[OPTION]...", {options}, print_part};
    struct error err;
    if (argc < 2)
        command_print_version();
    return options_parse(&parser, argc, argv, NULL, &err) ? 0 : command_fail(&err);
}

const struct command command_version = {
    .name = "version",
    .htcondor_name = "condor_version",
    .summary = "Print the version",
    .run = run,
};
