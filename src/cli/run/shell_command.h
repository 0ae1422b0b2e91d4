/* shell_command.h: condor_run, which runs a shell command and prints its output once it has ended. */
#pragma once

/* Returns the exit status. */
int shell_command_run(char **argv);
