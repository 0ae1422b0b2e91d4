/* supervisor.h: stands in for a job that runs in a container, as the process that its keeper starts.
 *
 * It runs the runtime, answers the door, and leaves a verdict in the sandbox. If the launcher never calls,
 * an empty image is tried: the job is at fault if that runs, and otherwise the machine.
 */
#pragma once

#include "keeper_protocol/inside.h"

/* "command" is the job's program, which may be "", and its arguments. It ends with NULL. */
int supervisor_main(const struct container_plan *plan, char **command);
