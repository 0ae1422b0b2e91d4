/* dag_options.h: reads the command lines of condor_submit_dag and condor_dagman. */
#pragma once

#include "dag/options.h"

/* Both borrow argv. After answering -help or -version they end the process. */
struct dag_options *dag_options_of_submitter(int argc, char **argv, struct error *err);
/* As condor_submit_dag or any version of HTCondor writes it. */
struct dag_options *dag_options_of_manager(int argc, char **argv, struct error *err);
