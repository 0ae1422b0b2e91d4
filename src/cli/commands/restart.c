/* condor_restart: has masters restart themselves or one daemon. */
#include "cli/command.h"
#include "cli/host/control.h"

static int run(int argc, char **argv)
{
    return control_run(CONTROL_RESTART, argc, argv);
}

const struct command command_restart = {
    .name = "restart",
    .htcondor_name = "condor_restart",
    .summary = "Restart daemons, leaving jobs running",
    .run = run,
};
