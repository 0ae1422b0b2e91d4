/* command.h: what a subcommand is, and what all of them share. commands/NAME.c defines command_NAME. */
#pragma once

#include "base/error.h"

struct command {
    const char *name;          /* after "kuntur" */
    const char *htcondor_name; /* the link that runs it too, or NULL */
    const char *summary;       /* one line for "kuntur help" */
    /* argv[0] is the name as the user typed it: "condor_q" or "kuntur q". Returns the exit status. */
    int (*run)(int argc, char **argv);
};

#define COMMAND(name) extern const struct command command_##name;
#include "cli/commands.def"
#undef COMMAND

/* Standard output is a terminal, and NO_COLOR is not set. */
bool output_takes_colour(void);

/* Prints the error on standard error, and returns the exit status 1. */
int command_fail(const struct error *err);
/* Returns the status, or fails if the output could not be written: a listing that a full disk has cut short
 * must not look like a whole one. */
int command_finish(int status);
/* The two lines that clients parse to choose a protocol. */
void command_print_version(void);
/* Replaces this process by the program words[0], which lies beside ours. "words" ends with NULL. Returns only
 * on failure. */
bool command_become(const char *const words[], struct error *err);
