/* condor_off: has masters stop their daemons. */
#include "cli/command.h"
#include "cli/host/control.h"

static int run(int argc, char **argv)
{
    return control_run(CONTROL_OFF, argc, argv);
}

const struct command command_off = {
    .name = "off",
    .htcondor_name = "condor_off",
    .summary = "Turn daemons off",
    .run = run,
};
