/* condor_on: has masters start the daemons that were turned off. */
#include "cli/command.h"
#include "cli/host/control.h"

static int run(int argc, char **argv)
{
    return control_run(CONTROL_ON, argc, argv);
}

const struct command command_on = {
    .name = "on",
    .htcondor_name = "condor_on",
    .summary = "Turn daemons on again",
    .run = run,
};
