/* condor_reconfig: has daemons read their configuration again. */
#include "cli/command.h"
#include "cli/host/control.h"

static int run(int argc, char **argv)
{
    return control_run(CONTROL_RECONFIGURE, argc, argv);
}

const struct command command_reconfig = {
    .name = "reconfig",
    .htcondor_name = "condor_reconfig",
    .summary = "Have daemons read their configuration again",
    .run = run,
};
