/* condor_master: turns HTCondor's options into those of kuntur-master, and becomes it. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/spelling.h"
#include "net/role.h"

static const char usage[] = "Usage: %s [OPTION]...\n"
                            "Starts this host's daemons, and returns when they are ready.\n\n"
                            "  -f, -foreground   stay in the foreground, as under systemd\n"
                            "  -b, -background   the default\n"
                            "  -c, -config FILE  the configuration, in place of CONDOR_CONFIG\n"
                            "  -n, -name NAME    the master's name in the pool, in place of MASTER_NAME\n";

static int run(int argc, char **argv)
{
    struct error err;
    bool in_foreground = false;
    for (int i = 1; i < argc; i++) {
        const char *variable = option_is(argv[i], "config", 1) ? "CONDOR_CONFIG"
                               : option_is(argv[i], "name", 1) ? "_CONDOR_MASTER_NAME"
                                                               : NULL;
        if (option_is(argv[i], "help", 1)) {
            (void)printf(usage, argv[0]);
            return 0;
        }
        if (option_is(argv[i], "foreground", 1) || option_is(argv[i], "background", 1)) {
            in_foreground = option_is(argv[i], "foreground", 1);
        } else if (variable && i + 1 < argc) {
            (void)setenv(variable, argv[++i], 1);
        } else {
            error_set(&err, ERROR_INVALID, "'%s' %s; '%s -help' lists the options", argv[i],
                      variable ? "needs a value" : "is not supported", argv[0]);
            return command_fail(&err);
        }
    }
    const char *words[] = {role_names(ROLE_MASTER)->program, in_foreground ? MASTER_FOREGROUND_OPTION : NULL,
                           NULL};
    (void)command_become(words, &err);
    return command_fail(&err);
}

const struct command command_master = {
    .name = "master",
    .htcondor_name = "condor_master",
    .summary = "Start this host's daemons",
    .run = run,
};
