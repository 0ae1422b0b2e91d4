/* control.h: the commands that give a master an order. */
#pragma once

#include "protocol/terms.h"

/* The whole command. Returns its exit status. */
int control_run(enum control_action action, int argc, char **argv);
