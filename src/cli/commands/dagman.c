/* condor_dagman: the program of a DAG's job. */
#include "dagman/dagman.h"

#include "cli/command.h"
#include "cli/options/dag_options.h"

static int run(int argc, char **argv)
{
    struct error err;
    struct job_id job;
    if (!job_id_parse(getenv("CONDOR_ID") ?: "", &job) || job.proc != 0) {
        error_set(&err, ERROR_INVALID,
                  "%s runs a DAG as the one job of a cluster in the scheduler universe; submit it with "
                  "'condor_submit_dag FILE'",
                  argv[0]);
        return command_fail(&err);
    }
    CLEANUP(dag_options_free) struct dag_options *options = dag_options_of_manager(argc, argv, &err);
    return options ? dagman_run(options, job) : command_fail(&err);
}

const struct command command_dagman = {
    .name = "dagman",
    .htcondor_name = "condor_dagman",
    .summary = "Run a DAG, as the job that condor_submit_dag queues",
    .run = run,
};
