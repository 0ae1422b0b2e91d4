/* condor_continue: lets jobs that condor_suspend stopped go on. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_CONTINUE, argc, argv);
}

const struct command command_continue = {
    .name = "continue",
    .htcondor_name = "condor_continue",
    .summary = "Let suspended jobs go on",
    .run = run,
};
