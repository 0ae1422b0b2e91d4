/* condor_vacate_job: stops running jobs, which then wait for a slot again. */
#include "cli/act/act.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
    return act_run(ACTION_VACATE, argc, argv);
}

const struct command command_vacate_job = {
    .name = "vacate_job",
    .htcondor_name = "condor_vacate_job",
    .summary = "Stop running jobs, so that they start again",
    .run = run,
};
