/* condor_hold: keeps jobs from running until they are released. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_HOLD, argc, argv);
}

const struct command command_hold = {
    .name = "hold",
    .htcondor_name = "condor_hold",
    .summary = "Stop jobs and keep them from running",
    .run = run,
};
