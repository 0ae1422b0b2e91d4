/* condor_suspend: stops running jobs where they are; they keep their slots. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_SUSPEND, argc, argv);
}

const struct command command_suspend = {
    .name = "suspend",
    .htcondor_name = "condor_suspend",
    .summary = "Freeze running jobs",
    .run = run,
};
