/* condor_release: lets held jobs run again. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_RELEASE, argc, argv);
}

const struct command command_release = {
    .name = "release",
    .htcondor_name = "condor_release",
    .summary = "Let held jobs run again",
    .run = run,
};
