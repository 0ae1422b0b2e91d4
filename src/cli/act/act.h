/* act.h: the commands that do one thing to some jobs. Each is a row of wordings in act.c. */
#pragma once

#include "protocol/terms.h"

/* The whole command. Returns its exit status. */
int act_run(enum job_action action, int argc, char **argv);
