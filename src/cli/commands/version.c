/* condor_version: clients parse these two lines to choose a protocol. */
#include <stdio.h>

#include "base/version.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    if (argc < 2) {
        (void)puts(CONDOR_VERSION_STRING "\n" CONDOR_PLATFORM_STRING);
        return 0;
    }
    if (option_is(argv[1], "help", 1)) {
        (void)printf("Usage: %s\nPrints the HTCondor version that Kuntur presents, and its own.\n", argv[0]);
        return 0;
    }
    struct error err;
    error_set(&err, ERROR_UNSUPPORTED, "%s takes no arguments: '%s' is not supported", argv[0], argv[1]);
    return command_fail(&err);
}

const struct command command_version = {
    .name = "version",
    .htcondor_name = "condor_version",
    .summary = "Print the version",
    .run = run,
};
