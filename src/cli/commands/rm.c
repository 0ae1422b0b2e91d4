/* condor_rm: takes jobs out of the queue, stopping those that run. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_REMOVE, argc, argv);
}

const struct command command_rm = {
    .name = "rm",
    .htcondor_name = "condor_rm",
    .summary = "Remove jobs from the queue",
    .run = run,
};
